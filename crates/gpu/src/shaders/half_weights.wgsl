// Copies of the weights in f16, which halves what sampling reads.

alias Stored = vec2u;

fn widen(stored: Stored) -> vec4f {
    return vec4f(unpack2x16float(stored.x), unpack2x16float(stored.y));
}

// The twin of `rounded` in weights.rs. It is exact in f16, whose rounding is left to the adapter.
fn narrow(weights: vec4f) -> Stored {
    let bits = bitcast<vec4u>(clamp(weights, vec4f(-LARGEST_HALF), vec4f(LARGEST_HALF)));
    let nearest = bitcast<vec4f>((bits + 0x1000u) & vec4u(0xffffe000u));
    let kept = select(nearest, ZEROS, abs(nearest) < vec4f(SMALLEST_HALF));
    return vec2u(pack2x16float(kept.xy), pack2x16float(kept.zw));
}
