// The Stills screen's shortcuts, in the order in which they are listed.

export function createKeyBindings(screen) {
  // `screen.grid` is read at each key press, because changing the coder replaces it.
  function moveSelection(keyName) {
    const { columnCount, pageSize } = screen.grid;
    const indexDeltaByKey = {
      "←": -1,
      "→": 1,
      "↑": -columnCount,
      "↓": columnCount,
      PageUp: -pageSize,
      PageDown: pageSize,
      Home: -Infinity,
      End: Infinity,
    };
    screen.grid.moveSelection(indexDeltaByKey[keyName]);
  }

  return [
    { keys: ["←", "→", "↑", "↓"], description: "Move", onPress: moveSelection },
    {
      keys: ["PageUp", "PageDown", "Home", "End"],
      displayKeys: ["PageUp", "PageDown"],
      description: "Move by a screen",
      onPress: moveSelection,
    },
    {
      keys: ["Enter"],
      description: "Accept the suggested score, and go on",
      onPress: () => screen.acceptSuggestions(),
    },
    { keys: ["X"], description: "No AU: score it 0, and go on", onPress: () => screen.applyScore([]) },
    {
      keys: ["Delete", "Backspace"],
      displayKeys: ["Delete"],
      description: "Back to not coded",
      onPress: () => screen.clearScore(),
    },
    {
      keys: ["Shift+N"],
      description: "Mark this photo as the person's neutral face, or unmark it",
      onPress: () => screen.toggleNeutralFace(),
    },
    {
      keys: ["Space"],
      description: "Open it on the Review page, with its mesh",
      onPress: () => location.assign(screen.requireSelectedFace().reviewPageUrl),
    },
    {
      keys: ["+", "=", "-"],
      displayKeys: ["+", "-"],
      description: "Larger or smaller pictures",
      onPress: (keyName) => screen.grid.stepCardSize(keyName === "-" ? -1 : 1),
    },
    ...screen.getCommonKeyBindings(),
  ];
}
