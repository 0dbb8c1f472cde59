// Reads what packing.py wrote.

const GAP = -(2 ** 31);

export function unpack(buffer) {
  const textLength = new DataView(buffer).getUint32(0, true);
  const planes = new Uint8Array(buffer, 4 + textLength);
  const count = planes.length / 4;
  const arrays = new Map();

  function array(start, length, stride, step) {
    const values = new Float32Array(length),
      sums = new Int32Array(stride);
    for (let at = 0, from = start; at < length; at++, from++) {
      sums[at % stride] +=
        planes[from] |
        (planes[from + count] << 8) |
        (planes[from + 2 * count] << 16) |
        (planes[from + 3 * count] << 24);
      values[at] = sums[at % stride] === GAP ? NaN : sums[at % stride] * step;
    }
    return values;
  }

  const text = new TextDecoder().decode(new Uint8Array(buffer, 4, textLength));
  return JSON.parse(text, (_, value) => {
    if (!value?.array) return value;
    const key = value.array.join();
    if (!arrays.has(key)) arrays.set(key, array(...value.array));
    return arrays.get(key);
  });
}
