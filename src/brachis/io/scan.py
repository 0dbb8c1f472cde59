"""A compiled reader for large blocks of plain decimal numbers."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean

TAB, NEWLINE, RETURN, SPACE, PLUS, MINUS, POINT, ZERO, NINE, UPPER_E, LOWER_E = b"\t\n\r +-.09Ee"
# Up to these bounds both factors are exact, so one division or product rounds correctly.
MOST_DIGITS, MOST_POWER, MOST_MANTISSA = 18, 22, 2**53
POWERS = np.array([float(10**power) for power in range(MOST_POWER + 1)])


@lean
def scan(text: Array, skipped_lines: int, values: Array) -> bool:
    """Fill `values` (rows, columns) from the bytes of as many lines of numbers.

    Gives False for anything else, which NumPy then reads or finds the fault in.
    """
    one, size = np.uint64(1), np.uint64(len(text))  # unsigned indices need no check for wrapping
    at, row, column = np.uint64(0), 0, 0
    while skipped_lines and at < size:
        skipped_lines -= text[at] == NEWLINE
        at += one
    while at < size:
        byte = text[at]
        if byte <= SPACE:
            if byte == NEWLINE and column:
                if column < values.shape[1]:
                    return False
                row, column = row + 1, 0
            elif byte != SPACE and byte != TAB and byte != RETURN and byte != NEWLINE:
                return False
            at += one
            continue
        negative = byte == MINUS
        at += np.uint64(negative)
        mantissa, digits, power = 0, 0, 0
        while at < size and ZERO <= text[at] <= NINE:
            mantissa, digits, at = 10 * mantissa + text[at] - ZERO, digits + 1, at + one
        if at < size and text[at] == POINT:
            at += one
            while at < size and ZERO <= text[at] <= NINE:
                mantissa, power, at = 10 * mantissa + text[at] - ZERO, power - 1, at + one
        if not 0 < digits - power <= MOST_DIGITS or mantissa > MOST_MANTISSA:
            return False
        if at + one < size and (text[at] == LOWER_E or text[at] == UPPER_E):
            sign, exponent = text[at + one], 0
            at += one + np.uint64((sign == MINUS) | (sign == PLUS))
            began = at
            while at < size and ZERO <= text[at] <= NINE and exponent < 1000:
                exponent, at = 10 * exponent + text[at] - ZERO, at + one
            if at == began:
                return False
            power += -exponent if sign == MINUS else exponent
        full = row == values.shape[0] or column == values.shape[1]
        if full or abs(power) > MOST_POWER or (at < size and text[at] > SPACE):
            return False
        value = mantissa / POWERS[-power] if power < 0 else mantissa * POWERS[power]
        values[row, column] = -value if negative else value
        column += 1
    return row + (column == values.shape[1]) == values.shape[0]
