// Units come in quads. Those of both layers are numbered together, the visible ones first.

struct Side {
    units: u32,
    quads: u32,
    first_quad: u32,
}

const ZEROS = vec4f(0.0);
const ONES = vec4f(1.0);

fn visible() -> Side {
    return Side(call.units.x, (call.units.x + 3u) / 4u, 0u);
}

fn hidden() -> Side {
    return Side(call.units.y, (call.units.y + 3u) / 4u, visible().quads);
}

fn all_quads() -> u32 {
    return visible().quads + hidden().quads;
}

// Where a quad lies in one of several planes, each of which has a number for every unit.
fn place(plane: u32, side: Side, quad: u32) -> u32 {
    return plane * all_quads() + side.first_quad + quad;
}

fn vector(plane: u32, side: Side, quad: u32) -> vec4f {
    return vectors[place(plane, side, quad)];
}

fn units_of(quad: u32) -> vec4u {
    return 4u * quad + vec4u(0u, 1u, 2u, 3u);
}

// The last quad of a layer is filled up with units that must stay 0.
fn if_present(side: Side, quad: u32, values: vec4f) -> vec4f {
    return select(ZEROS, values, units_of(quad) < vec4u(side.units));
}

fn is_of_kind(kind: u32, side: Side, quad: u32) -> vec4<bool> {
    return vector(KINDS, side, quad) == vec4f(f32(kind));
}

// What the inputs start from: b, or b/σ for Gaussian units.
fn bias(net: u32, side: Side, quad: u32) -> vec4f {
    if HAS_GAUSSIAN {
        return vector(BIASES + net, side, quad) * exp(-vector(LOG_SIGMAS + net, side, quad));
    }
    return vector(BIASES + net, side, quad);
}

// Where the weights from one unit to a quad of the other layer lie. There is a copy for each way.
fn weight_place(unit: u32, receiver: Side, quad: u32) -> u32 {
    let start = select(0u, 4u * visible().quads * hidden().quads, receiver.first_quad == 0u);
    return start + unit * receiver.quads + quad;
}

// A chain has its planes, and then a tally for each lane.
fn chain_start(chain: u32) -> u32 {
    return chain * (CHAIN_PLANES * all_quads() + LANES);
}
