import assert from "node:assert/strict";
import { ApiError } from "../../../aufeat/ui/static/core/api.js";
import { encodeEdit } from "../../../aufeat/ui/static/core/edit_codec.js";
import { EditStorage } from "../../../aufeat/ui/static/core/edit_storage.js";
import { Outbox } from "../../../aufeat/ui/static/core/outbox.js";

const WORKSPACE_ID = "workspace";
const RETRY_DELAY_MS = 0;

/** The part of the Storage interface that EditStorage uses. As in a browser, its keys are its own properties. */
class MemoryStorage {
  getItem(key) {
    return this[key] ?? null;
  }

  setItem(key, value) {
    this[key] = value;
  }

  removeItem(key) {
    delete this[key];
  }
}

function makeEdit(summary, coder = "Coder A") {
  return { mediaId: 1, faceIndex: 0, faceRevision: 0, fileName: "a.mp4", coder, summary, changes: [] };
}

/** Return an outbox whose requests fail with each of `errors` in turn, and then succeed. */
function makeOutbox({ storage = new MemoryStorage(), coder = null, errors = [] } = {}) {
  const sentEdits = [];
  function sendEdit(edit) {
    sentEdits.push(edit);
    return errors.length ? Promise.reject(errors.shift()) : Promise.resolve();
  }
  return { outbox: new Outbox(new EditStorage(storage, WORKSPACE_ID, coder), sendEdit, RETRY_DELAY_MS), sentEdits };
}

function waitForEvent(outbox, type) {
  return new Promise((resolve) => outbox.addEventListener(type, resolve, { once: true }));
}

async function waitUntilEmpty(outbox) {
  while (outbox.pendingCount) await waitForEvent(outbox, "change");
}

const getSummaries = (edits) => edits.map(({ summary }) => summary);

Deno.test("edits are sent in order, and removed from storage once saved", async () => {
  const storage = new MemoryStorage();
  const { outbox, sentEdits } = makeOutbox({ storage });
  for (const summary of ["first", "second", "third"]) outbox.enqueueEdit(makeEdit(summary));
  assert.equal(outbox.pendingCount, 3);
  assert.equal(await outbox.flushEdits(), true);
  assert.deepEqual(getSummaries(sentEdits), ["first", "second", "third"]);
  assert.deepEqual(Object.keys(storage), []);
});

for (const status of [undefined, 401, 403, 421, 503]) {
  Deno.test(`an edit that fails with status ${status} is sent again under the same id`, async () => {
    const { outbox, sentEdits } = makeOutbox({ errors: [new ApiError("Try later.", status)] });
    outbox.enqueueEdit(makeEdit("first"));
    outbox.enqueueEdit(makeEdit("second"));
    assert.equal(await outbox.flushEdits(), false);
    assert.equal(outbox.transientError, "Try later.");
    await waitUntilEmpty(outbox);
    assert.deepEqual(getSummaries(sentEdits), ["first", "first", "second"]);
    assert.equal(sentEdits[0].id, sentEdits[1].id);
    assert.deepEqual([outbox.transientError, outbox.rejectedEdits], [null, []]);
  });
}

for (const status of [400, 409]) {
  Deno.test(`an edit that fails with status ${status} is recorded as rejected, and the next is sent`, async () => {
    const { outbox, sentEdits } = makeOutbox({ errors: [new ApiError("It conflicts.", status)] });
    const rejection = waitForEvent(outbox, "rejected");
    outbox.enqueueEdit(makeEdit("first"));
    outbox.enqueueEdit(makeEdit("second"));
    assert.equal(await outbox.flushEdits(), true);
    assert.equal((await rejection).detail.rejectionReason, "It conflicts.");
    assert.deepEqual(getSummaries(sentEdits), ["first", "second"]);
    assert.deepEqual(getSummaries(outbox.rejectedEdits), ["first"]);
    outbox.clearRejectedEdits();
    assert.deepEqual(outbox.rejectedEdits, []);
  });
}

Deno.test("with accounts, only the logged-in coder's stored edits are sent", async () => {
  const storage = new MemoryStorage();
  const earlierSession = new EditStorage(storage, WORKSPACE_ID, null);
  earlierSession.addPendingEdit({ ...makeEdit("by B", "Coder B"), id: "1" });
  earlierSession.addPendingEdit({ ...makeEdit("by A", "Coder A"), id: "2" });
  new EditStorage(storage, "another workspace", null).addPendingEdit({ ...makeEdit("elsewhere"), id: "3" });
  const { outbox, sentEdits } = makeOutbox({ storage, coder: "Coder A" });
  await outbox.flushEdits();
  assert.deepEqual(getSummaries(sentEdits), ["by A"]);
  assert.equal(Object.keys(storage).length, 2);
});

Deno.test("an edit that cannot be stored throws, and is not sent", () => {
  const storage = new MemoryStorage();
  storage.setItem = () => {
    throw new DOMException("The quota is exceeded.", "QuotaExceededError");
  };
  const { outbox, sentEdits } = makeOutbox({ storage });
  assert.throws(() => outbox.enqueueEdit(makeEdit("first")), /no room for more unsaved edits/);
  assert.deepEqual(sentEdits, []);
});

Deno.test("a read also returns the edits that were pending or made during it, except rejected ones", async () => {
  const { outbox } = makeOutbox({ errors: [new ApiError("It conflicts.", 409)] });
  outbox.enqueueEdit(makeEdit("rejected"));
  outbox.enqueueEdit(makeEdit("before"));
  const { response, pendingEdits } = await outbox.fetchWithPendingEdits(async () => {
    outbox.enqueueEdit(makeEdit("during"));
    await outbox.flushEdits();
    return "data";
  });
  assert.deepEqual([response, getSummaries(pendingEdits)], ["data", ["before", "during"]]);
});

Deno.test("an edit stored by another tab is announced, and sent if that tab does not send it", async () => {
  const storage = new MemoryStorage();
  const { outbox, sentEdits } = makeOutbox({ storage });
  const announcement = waitForEvent(outbox, "remote-edit");
  const key = `aufeat/${WORKSPACE_ID}/waiting/1/id`;
  storage.setItem(key, JSON.stringify(encodeEdit({ ...makeEdit("remote"), id: "id" })));
  outbox.handleStorageEvent({ key, newValue: storage.getItem(key) });
  assert.equal((await announcement).detail.summary, "remote");
  await waitUntilEmpty(outbox);
  assert.deepEqual(getSummaries(sentEdits), ["remote"]);
});
