// The streams of the kernels crate. A key of 64 bits is a pair, with the low half first.

fn sum64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn product64(a: vec2u, b: vec2u) -> vec2u {
    let ours = vec2u(a.x & 0xffffu, a.x >> 16u);
    let theirs = vec2u(b.x & 0xffffu, b.x >> 16u);
    let middle = ours.y * theirs.x + ((ours.x * theirs.x) >> 16u);
    let other = ours.x * theirs.y + (middle & 0xffffu);
    let carried = ours.y * theirs.y + (middle >> 16u) + (other >> 16u);
    return vec2u(a.x * b.x, carried + a.x * b.y + a.y * b.x);
}

fn folded(key: vec2u, shift: u32) -> vec2u {
    return key ^ vec2u((key.x >> shift) | (key.y << (32u - shift)), key.y >> shift);
}

fn child(stream: vec2u, index: vec2u) -> vec2u {
    var key = sum64(stream, product64(vec2u(0x7f4a7c15u, 0x9e3779b9u), sum64(index, vec2u(1u, 0u))));
    key = product64(folded(key, 30u), vec2u(0x1ce4e5b9u, 0xbf58476du));
    key = product64(folded(key, 27u), vec2u(0x133111ebu, 0x94d049bbu));
    return folded(key, 31u);
}

// Strictly between 0 and 1.
fn uniforms(stream: vec2u, positions: vec4u) -> vec4f {
    var bits = positions * 0x9e3779b9u + stream.x;
    bits = (bits ^ (bits >> vec4u(16u))) * 0x21f0aaadu;
    bits = ((bits ^ (bits >> vec4u(15u))) + stream.y) * 0x735a2d97u;
    return vec4f((bits >> vec4u(8u)) | vec4u(1u)) / 16777216.0;
}

// −log(chances). Near 1 the adapter's logarithm has only an absolute bound on its error.
fn exponentials(chances: vec4f) -> vec4f {
    let rest = 1.0 - chances;
    return select(-log(chances), rest * (1.0 + 0.5 * rest), rest < vec4f(0.002));
}

// The Box–Muller transform, with angles in the range for which WGSL bounds the error.
fn normals(chances: vec4f) -> vec4f {
    let radii = sqrt(2.0 * exponentials(chances).xy);
    let angles = 6.28318530718 * (chances.zw - 0.5);
    return vec4f(radii * cos(angles), radii * sin(angles));
}
