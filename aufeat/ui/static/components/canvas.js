/** Resize and clear `canvas`, and return its 2D context, scaled so that `width` and `height` are in CSS pixels. */
export function resetCanvas(canvas, width, height) {
  const deviceWidth = Math.round(width * devicePixelRatio);
  const deviceHeight = Math.round(height * devicePixelRatio);
  if (canvas.width !== deviceWidth || canvas.height !== deviceHeight) {
    canvas.width = deviceWidth;
    canvas.height = deviceHeight;
  }
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px sans-serif";
  context.textBaseline = "middle";
  return context;
}

export function fillRectangle(context, fillStyle, x, y, width, height) {
  context.fillStyle = fillStyle;
  context.fillRect(x, y, width, height);
}

export function setStroke(context, strokeStyle, lineWidth) {
  context.strokeStyle = strokeStyle;
  context.lineWidth = lineWidth;
}
