"""Skeletons and marker sets: which way is up, rigid bones, planted feet and pinned points."""
