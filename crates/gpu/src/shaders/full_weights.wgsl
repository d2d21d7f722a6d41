// Copies of the weights in f32.

alias Stored = vec4f;

fn widen(stored: Stored) -> vec4f {
    return stored;
}

fn narrow(weights: vec4f) -> Stored {
    return weights;
}
