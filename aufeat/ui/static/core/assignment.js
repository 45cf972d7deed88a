// How an assignment restricts the coding of a file. `assignment` is null for a file that is not assigned.

export function assertEditable(assignment) {
  if (assignment?.isBlind && assignment.isFinished) {
    throw new Error("Finished blind coding stays as it is. Settle changes on the Reliability page.");
  }
}

/** Return the toolbar's notice for a blind assignment, and otherwise null. */
export function getAssignmentNotice(assignment) {
  if (!assignment?.isBlind) return null;
  if (assignment.isFinished) return "Your finished blind coding. It can no longer be changed.";
  return "Blind coding: suggestions, curves and others' labels are hidden.";
}
