"""From whatever a user passes (a path, frame, folder or result) to a checked study."""
