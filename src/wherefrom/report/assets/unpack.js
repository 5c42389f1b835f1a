// Reverses report/packing.py.

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };

function fromBase64(text) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

async function inflate({ packed, bytes }) {
  const stream = new Response(fromBase64(bytes)).body.pipeThrough(new DecompressionStream("deflate"));
  const content = new Response(stream);
  if (packed === "json") return content.json();
  if (packed === "module") return import(`data:text/javascript;charset=utf-8,${encodeURIComponent(await content.text())}`);
  const planes = new Uint8Array(await content.arrayBuffer()), size = ARRAYS[packed].BYTES_PER_ELEMENT;
  if (size === 1) return planes;
  const joined = new Uint8Array(planes.length), length = planes.length / size;
  for (let plane = 0; plane < size; plane++) {
    for (let i = 0; i < length; i++) joined[i * size + plane] = planes[plane * length + i];
  }
  return new ARRAYS[packed](joined.buffer);
}

// Replaces each packed value inside `data` by what it holds.
async function unpack(data) {
  if (data?.packed) return inflate(data);
  const parts = Object.keys(data ?? {}).filter((key) => data[key] && typeof data[key] === "object");
  await Promise.all(parts.map(async (key) => { data[key] = await unpack(data[key]); }));
  return data;
}
