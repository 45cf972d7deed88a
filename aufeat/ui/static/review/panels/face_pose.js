// The position, size and roll of a face in an image, from its landmarks.
import { computeSum } from "../../core/utils.js";

// The eye corners and the nose, which expressions barely move.
const RIGID_LANDMARKS = [36, 39, 42, 45, 27, 28, 29, 33];
const RIGHT_EYE_CORNER = 36;
const LEFT_EYE_CORNER = 45;
// A face's size as a multiple of the RMS distance of its rigid landmarks from their centroid.
const SIZE_PER_RMS_DISTANCE = 7.4;

/** Return landmark `index` from an array of interleaved x and y. */
export function getLandmark(landmarks, index) {
  return { x: landmarks[2 * index], y: landmarks[2 * index + 1] };
}

/** Return `{ x, y, size, rollDegrees }`, with lengths in the image's pixels. */
export function estimatePose(landmarks) {
  const points = RIGID_LANDMARKS.map((index) => getLandmark(landmarks, index));
  const x = computeSum(points.map((point) => point.x)) / points.length;
  const y = computeSum(points.map((point) => point.y)) / points.length;
  const rmsDistance = Math.hypot(...points.flatMap((point) => [point.x - x, point.y - y])) / Math.sqrt(points.length);
  const rightEye = getLandmark(landmarks, RIGHT_EYE_CORNER);
  const leftEye = getLandmark(landmarks, LEFT_EYE_CORNER);
  const rollDegrees = Math.atan2(leftEye.y - rightEye.y, leftEye.x - rightEye.x) * 180 / Math.PI;
  return { x, y, size: SIZE_PER_RMS_DISTANCE * rmsDistance, rollDegrees };
}

/** Return the change in position and radius from `oldPose` to `newPose`, as a fraction of the old size. */
export function computeDrift(oldPose, newPose) {
  return Math.hypot(newPose.x - oldPose.x, newPose.y - oldPose.y, (newPose.size - oldPose.size) / 2) / oldPose.size;
}
