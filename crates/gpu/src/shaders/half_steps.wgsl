// The half steps of one chain, which has a workgroup to itself. A lane owns every LANES-th quad.

struct Call {
    stream: vec2u,
    units: vec2u,
    first_chain: u32,
    page_start: u32,
    is_listed: u32,
    first_sweep: u32,
    sweeps: u32,
    is_stale: u32,
    is_clamped: u32,
    form: u32,
    start: u32,
    width: u32,
    gaps_start: u32,
    padding: u32,
}

struct Tape {
    call: Call,
    script: array<u32>,
}

// As a uniform, each new call would make Mesa 22's software driver compile the shader again.
@group(0) @binding(0) var<storage, read> tape: Tape;
@group(0) @binding(1) var<storage, read> vectors: array<vec4f>;
@group(0) @binding(2) var<storage, read> own_weights: array<Stored>;
@group(0) @binding(3) var<storage, read> anchor_weights: array<Stored>;
@group(0) @binding(4) var<storage, read> source: array<u32>;
@group(0) @binding(5) var<storage, read_write> page: array<vec4u>;
@group(0) @binding(6) var<storage, read_write> sink: array<u32>;

// A model is a mixture of nets. Its shares are indexed by OWN, ANCHOR and BASE.
const OWN_MODEL = vec3f(1.0, 0.0, 0.0);

var<private> call: Call;
var<private> lane: u32;
var<private> origin: u32;
var<private> chain_stream: vec2u;
// The chain's row in `source` or `sink`.
var<private> row: u32;

var<workgroup> marks: array<atomic<u32>, LANES / 8u>;
var<workgroup> senders: array<u32, 4u * LANES + 4u>;
var<workgroup> changes: array<f32, 4u * LANES + 4u>;

fn begin(group: u32, local: u32) {
    call = tape.call;
    var chain = call.first_chain + group;
    row = chain;
    if call.is_listed != 0u {
        chain = tape.script[2u * group];
        row = tape.script[2u * group + 1u];
    }
    lane = local;
    origin = chain_start(chain);
    chain_stream = child(call.stream, vec2u(call.page_start + chain, 0u));
}

fn load(plane: u32, side: Side, quad: u32) -> vec4f {
    return bitcast<vec4f>(page[origin + place(plane, side, quad)]);
}

fn store(plane: u32, side: Side, quad: u32, values: vec4f) {
    page[origin + place(plane, side, quad)] = bitcast<vec4u>(values);
}

// Lists the units that changed, in order, so that the sums are the same in every run. Zeros fill
// the list up to a multiple of four. Returns its length.
fn list_changes(quad: u32, change: vec4f) -> u32 {
    if lane < LANES / 8u {
        atomicStore(&marks[lane], 0u);
    }
    workgroupBarrier();
    let own = dot(select(vec4u(0u), vec4u(1u, 2u, 4u, 8u), change != ZEROS), vec4u(1u));
    let shift = 4u * (lane % 8u);
    if own != 0u {
        atomicOr(&marks[lane / 8u], own << shift);
    }
    workgroupBarrier();
    var count = 0u;
    var at = 0u;
    for (var word = 0u; word < LANES / 8u; word++) {
        let marked = atomicLoad(&marks[word]);
        at = select(at, count + countOneBits(marked & ((1u << shift) - 1u)), word == lane / 8u);
        count += countOneBits(marked);
    }
    for (var rest = own; rest != 0u; rest &= rest - 1u) {
        senders[at] = 4u * quad + firstTrailingBit(rest);
        changes[at] = change[firstTrailingBit(rest)];
        at++;
    }
    if lane < 3u {
        senders[count + lane] = 0u;
        changes[count + lane] = 0.0;
    }
    workgroupBarrier();
    return count;
}

fn term(net: u32, entry: u32, receiver: Side, quad: u32) -> vec4f {
    let at = weight_place(senders[entry], receiver, quad);
    if net == ANCHOR {
        return changes[entry] * widen(anchor_weights[at]);
    }
    return changes[entry] * widen(own_weights[at]);
}

fn add_changes(net: u32, count: u32, receiver: Side, from_zero: bool) {
    for (var quad = lane; quad < receiver.quads; quad += LANES) {
        var sums = select(load(SUMS + net, receiver, quad), ZEROS, from_zero);
        // Four loads are under way at once.
        for (var at = 0u; at < count; at += 4u) {
            sums += (term(net, at, receiver, quad) + term(net, at + 1u, receiver, quad))
                + (term(net, at + 2u, receiver, quad) + term(net, at + 3u, receiver, quad));
        }
        store(SUMS + net, receiver, quad, sums);
    }
}

// Brings the receiver's sums up to date. Unless `afresh`, only the units that changed cost anything.
fn send(sender: Side, receiver: Side, afresh: bool) {
    for (var first = 0u; first < sender.quads; first += LANES) {
        let quad = first + lane;
        var change = ZEROS;
        if quad < sender.quads {
            let values = load(VALUES, sender, quad);
            change = values - select(load(SENT, sender, quad), ZEROS, afresh);
            store(SENT, sender, quad, values);
        }
        let count = list_changes(quad, change);
        add_changes(OWN, count, receiver, afresh && first == 0u);
        if IS_ANCHORED {
            add_changes(ANCHOR, count, receiver, afresh && first == 0u);
        }
    }
}

// The σ of the net after the base, over that of the base.
fn base_ratio(quad: u32) -> vec4f {
    if !HAS_GAUSSIAN {
        return ONES;
    }
    let next = select(OWN, ANCHOR, IS_ANCHORED);
    return exp(vector(LOG_SIGMAS + next, visible(), quad) - vector(LOG_SIGMAS + BASE, visible(), quad));
}

// One over the variance of Gaussian statistics given their inputs. Only the base is wider than 1.
fn tightness(shares: vec3f, quad: u32) -> vec4f {
    let ratio = base_ratio(quad);
    let squares = ratio * ratio;
    return squares + (1.0 - shares[BASE]) * (1.0 - shares[BASE]) * (1.0 - squares);
}

fn mixed_bias(shares: vec3f, side: Side, quad: u32) -> vec4f {
    var mixed = shares[OWN] * bias(OWN, side, quad);
    if IS_ANCHORED {
        mixed += shares[ANCHOR] * bias(ANCHOR, side, quad);
    }
    if IS_ANNEALED && side.first_quad == 0u {
        mixed += shares[BASE] * bias(BASE, side, quad) * base_ratio(quad);
    }
    return mixed;
}

fn inputs(shares: vec3f, side: Side, quad: u32) -> vec4f {
    var mixed = mixed_bias(shares, side, quad) + shares[OWN] * load(SUMS + OWN, side, quad);
    if IS_ANCHORED {
        mixed += shares[ANCHOR] * load(SUMS + ANCHOR, side, quad);
    }
    return mixed;
}

fn sigmoid(input: vec4f) -> vec4f {
    return 1.0 / (1.0 + exp(min(-input, vec4f(80.0))));
}

// Changes the values of the chosen units, as far as they are not clamped.
fn change_values(side: Side, quad: u32, values: vec4f, chosen: vec4<bool>) {
    var is_free = chosen;
    if call.is_clamped != 0u && side.first_quad == 0u {
        is_free &= load(FREE, side, quad) != ZEROS;
    }
    var kept = if_present(side, quad, values);
    if !all(is_free) {
        kept = select(load(VALUES, side, quad), kept, is_free);
    }
    store(VALUES, side, quad, kept);
}

fn are_grouped(side: Side, quad: u32) -> vec4<bool> {
    if !HAS_CATEGORICAL {
        return vec4(false);
    }
    return is_of_kind(CATEGORICAL, side, quad);
}

fn score(unit: u32) -> f32 {
    return load(MEANS, visible(), unit / 4u)[unit % 4u];
}

// Turns the scores of each categorical group into their softmax, or into a 1 for the highest.
fn settle_groups(as_means: bool) {
    storageBarrier();
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        let firsts = vec4u(vector(GROUP_STARTS, visible(), quad));
        let ends = vec4u(vector(GROUP_ENDS, visible(), quad));
        var values = ZEROS;
        var surveyed_end = 0u;
        var winner = 0u;
        var highest = 0.0;
        var total = 1.0;
        for (var part = 0u; part < 4u; part++) {
            if ends[part] > surveyed_end {
                surveyed_end = ends[part];
                winner = firsts[part];
                highest = score(winner);
                total = 1.0;
                for (var unit = winner + 1u; unit < surveyed_end; unit++) {
                    let next = score(unit);
                    if as_means {
                        let odds = exp(-abs(next - highest));
                        total = select(total + odds, total * odds + 1.0, next > highest);
                    }
                    winner = select(winner, unit, next > highest);
                    highest = max(highest, next);
                }
            }
            values[part] = f32(winner == 4u * quad + part);
            if as_means {
                values[part] = exp(min(score(4u * quad + part) - highest, 0.0)) / total;
            }
        }
        change_values(visible(), quad, values, are_grouped(visible(), quad));
    }
    storageBarrier();
}

// `number` tells this draw from the chain's others.
fn draw(shares: vec3f, side: Side, number: vec2u) {
    let stream = child(chain_stream, number);
    for (var quad = lane; quad < side.quads; quad += LANES) {
        let input = inputs(shares, side, quad);
        let chances = uniforms(stream, units_of(quad));
        var values = vec4f(chances < sigmoid(input));
        if HAS_GAUSSIAN {
            var spreads = ONES;
            if IS_ANNEALED && side.first_quad == 0u {
                spreads = inverseSqrt(tightness(shares, quad));
            }
            // A normal number uses up its neighbours' chances too, so these are others.
            let noise = normals(uniforms(stream, units_of(side.quads + quad)));
            let real = spreads * (spreads * input + noise);
            values = select(values, real, is_of_kind(GAUSSIAN, side, quad));
        }
        if HAS_CATEGORICAL && side.first_quad == 0u {
            // The highest of the inputs plus Gumbel noise is a draw from their softmax.
            store(MEANS, side, quad, input - log(exponentials(chances)));
        }
        change_values(side, quad, values, !are_grouped(side, quad));
    }
    if HAS_CATEGORICAL && side.first_quad == 0u {
        settle_groups(false);
    }
}

// Of the units that are in no group.
fn means(side: Side, quad: u32) -> vec4f {
    let input = inputs(OWN_MODEL, side, quad);
    var found = sigmoid(input);
    if HAS_GAUSSIAN {
        found = select(found, input, is_of_kind(GAUSSIAN, side, quad));
    }
    return if_present(side, quad, found);
}

fn store_hidden_means() {
    for (var quad = lane; quad < hidden().quads; quad += LANES) {
        store(MEANS, hidden(), quad, means(hidden(), quad));
    }
}
