// The <aufeat-upload> element. It streams each file to disk, whereas Streamlit's uploader buffers it in memory.
import { buildUrl } from "../core/api.js";
import { computeSum, formatCount } from "../core/utils.js";
import { attachStyledShadow, createElement, createRow } from "./dom.js";

const NETWORK_ERROR_MESSAGE = "It could not be sent. Is it a file, and is aufeat running?";

/** Upload `file`, and resolve to an error message or null. It uses XMLHttpRequest, as `fetch` reports no progress. */
function uploadFile(file, person, onProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("PUT", buildUrl("uploads", { name: file.name, person }));
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onloadend = () => {
      if (request.status === 200) resolve(null);
      else resolve(request.response?.error ?? NETWORK_ERROR_MESSAGE);
    };
    request.send(file);
  });
}

function preventUnload(event) {
  event.preventDefault();
}

class UploadForm extends HTMLElement {
  #uploadQueue = Promise.resolve();
  #fileInput = createElement("input", { type: "file", multiple: true, hidden: true });
  #personInput = createElement("input.grow", {
    ariaLabel: "Who is in them?",
    placeholder: "Who is in them? (optional)",
  });
  #progressBar = createElement("progress", { hidden: true });
  #statusText = createElement("", { role: "status", hidden: true });
  #errorList = createElement(".upload-errors.error");

  constructor() {
    super();
    this.#fileInput.onchange = () => {
      this.#enqueueFiles([...this.#fileInput.files]);
      this.#fileInput.value = "";
    };
    const children = [this.#createDropZone(), this.#fileInput, this.#progressBar, this.#statusText, this.#errorList];
    attachStyledShadow(this, new URL("upload_form.css", import.meta.url), createElement(".stack", {}, ...children));
  }

  #createDropZone() {
    const handleClick = () => this.#fileInput.click();
    const dropZone = createElement(
      ".drop-zone.stack",
      {},
      createRow(
        this.#personInput,
        createElement("button.primary", { onclick: handleClick }, "Upload videos or images"),
      ),
      createElement(".muted", {}, "Or drop files here. They stay on the study's computer."),
    );
    dropZone.ondragover = (event) => {
      event.preventDefault();
      dropZone.classList.add("drag-over");
    };
    dropZone.ondragleave = () => dropZone.classList.remove("drag-over");
    dropZone.ondrop = (event) => {
      event.preventDefault();
      dropZone.classList.remove("drag-over");
      this.#enqueueFiles([...event.dataTransfer.files]);
    };
    return dropZone;
  }

  #enqueueFiles(files) {
    const person = this.#personInput.value;
    // If the name stayed in the input, it would also be applied to the next person's files.
    this.#personInput.value = "";
    this.#errorList.replaceChildren();
    this.#uploadQueue = this.#uploadQueue.then(() => this.#uploadFiles(files, person));
  }

  async #uploadFiles(files, person) {
    addEventListener("beforeunload", preventUnload);
    // The maximum of a <progress> must be positive, even if every file is empty.
    Object.assign(this.#progressBar, { hidden: false, value: 0, max: 1 + computeSum(files.map(({ size }) => size)) });
    this.#statusText.hidden = false;
    let completedBytes = 0;
    let uploadedCount = 0;
    for (const [index, file] of files.entries()) {
      this.#statusText.textContent = `Uploading ${index + 1} of ${files.length}: ${file.name}`;
      const errorMessage = await uploadFile(file, person, (sentBytes) => {
        this.#progressBar.value = completedBytes + sentBytes;
      });
      if (errorMessage) this.#errorList.append(createElement("", {}, `${file.name}: ${errorMessage}`));
      else uploadedCount += 1;
      completedBytes += file.size;
    }
    this.#progressBar.hidden = true;
    this.#statusText.textContent = `Uploaded ${formatCount(uploadedCount, "file")}.`;
    removeEventListener("beforeunload", preventUnload);
  }
}

customElements.define("aufeat-upload", UploadForm);
