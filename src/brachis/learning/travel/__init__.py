"""Going where no one recording goes: the least-cost way through a character's recorded steps.

Lengths here are in statures, z is up, and a place on the floor is a complex number.
"""
