"""Who may place a joint that is not planned, weakest first."""

DEFAULT, SCENE, START, LOCKED = RANKS = ("default", "scene", "start", "locked")
