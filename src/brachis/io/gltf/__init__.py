"""glTF 2.0 animation, and FBX by way of it."""
