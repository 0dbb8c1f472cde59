"""The MRF prior, conditioning, STOMP and tree search."""
