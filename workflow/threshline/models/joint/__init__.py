"""One model for the list: all trials, lines and traits together (docs/methods/list-model.md)."""
