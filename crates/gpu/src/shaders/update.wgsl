// One update. The mathematics is set out beside the processor's learner.

struct Call {
    units: vec2u,
    first_rows: vec2u,
    row_counts: vec2u,
    shares: vec2f,
    debias: vec2f,
    has_carry: u32,
    is_last_part: u32,
    slots: u32,
    momentum: f32,
    rate: f32,
    l1: f32,
    l2: f32,
    slide: f32,
    is_centered: u32,
    learns_sigma: u32,
    sparsity_target: f32,
    sparsity_cost: f32,
}

@group(0) @binding(0) var<storage, read> tape: Call;
@group(0) @binding(1) var<storage, read> first_page: array<vec4f>;
@group(0) @binding(2) var<storage, read> second_page: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> vectors: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> master: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> copies: array<Stored>;
@group(0) @binding(6) var<storage, read_write> memory: array<vec4f>;
// What the pass over the weights leaves: two planes and each tile's parts for the biases, and then
// the moments that it carries on to its next dispatch.
@group(0) @binding(7) var<storage, read_write> notes: array<vec4f>;

// For a visible quad and a hidden one, the means in the batch minus those in the chains.
struct Moments {
    // A column for each visible unit.
    pairs: mat4x4f,
    of_visible: vec4f,
    of_squares: vec4f,
    of_hidden: vec4f,
    // Of the batch alone.
    activity: vec4f,
}

var<private> call: Call;
var<private> moments: Moments;
var<workgroup> parts: array<array<vec4f, 3>, TILE * TILE>;

fn add_row(segment: u32, index: u32, quads: vec2u) {
    let count = call.row_counts[segment];
    let share = select(0.0, call.shares[segment], index < count);
    let at = chain_start(call.first_rows[segment] + min(index, count - 1u))
        + vec2u(place(VALUES, visible(), quads.x), place(MEANS, hidden(), quads.y));
    var values: vec4f;
    var means: vec4f;
    if segment == 0u {
        values = first_page[at.x];
        means = first_page[at.y];
    } else {
        values = second_page[at.x];
        means = second_page[at.y];
    }
    let shared_out = share * values;
    moments.pairs += mat4x4f(shared_out.x * means, shared_out.y * means, shared_out.z * means, shared_out.w * means);
    moments.of_visible += shared_out;
    moments.of_squares += shared_out * values;
    moments.of_hidden += share * means;
    moments.activity += max(share, 0.0) * means;
}

fn add_rows(segment: u32, quads: vec2u) {
    // The loads of four rows are under way at once.
    for (var index = 0u; index < call.row_counts[segment]; index += 4u) {
        add_row(segment, index, quads);
        add_row(segment, index + 1u, quads);
        add_row(segment, index + 2u, quads);
        add_row(segment, index + 3u, quads);
    }
}

// The optimiser's step, and how far a steady slope of 1 would move a parameter.
struct Move {
    by: vec4f,
    gain: vec4f,
}

fn optimize(slope: vec4f, kept: ptr<function, array<vec4f, 2>>) -> Move {
    if call.slots == 0u {
        return Move(call.rate * slope, vec4f(call.rate));
    } else if call.slots == 1u {
        (*kept)[0] = call.momentum * (*kept)[0] + slope;
        return Move(call.rate * (*kept)[0], vec4f(call.rate / (1.0 - call.momentum)));
    }
    (*kept)[0] = FIRST_DECAY * (*kept)[0] + (1.0 - FIRST_DECAY) * slope;
    (*kept)[1] = SECOND_DECAY * (*kept)[1] + (1.0 - SECOND_DECAY) * slope * slope;
    let gain = call.rate / (sqrt((*kept)[1] * call.debias.y) + EPSILON);
    return Move((*kept)[0] * call.debias.x * gain, gain);
}

fn stepped_weights(at: u32, slope: vec4f) -> vec4f {
    let per_slot = 4u * visible().quads * hidden().quads;
    var kept = array(ZEROS, ZEROS);
    for (var slot = 0u; slot < call.slots; slot++) {
        kept[slot] = memory[slot * per_slot + at];
    }
    let made = optimize(slope - call.l2 * master[at], &kept);
    for (var slot = 0u; slot < call.slots; slot++) {
        memory[slot * per_slot + at] = kept[slot];
    }
    let moved = master[at] + made.by;
    return moved - clamp(moved, -call.l1 * made.gain, call.l1 * made.gain);
}

fn slid_offsets(quad: u32, activity: vec4f) -> vec4f {
    let offsets = vector(OFFSETS, hidden(), quad);
    return offsets + call.slide * (activity - offsets);
}

fn pull(quad: u32, activity: vec4f) -> vec4f {
    return if_present(hidden(), quad, call.sparsity_cost * (call.sparsity_target - activity));
}

// Steps sixteen weights. Returns their parts of δλ, of the slope of log σ, and of δᵀμ.
fn step_block(quads: vec2u) -> array<vec4f, 3> {
    let is_centered = call.is_centered != 0u;
    let visible_offsets = vector(OFFSETS, visible(), quads.x);
    let hidden_offsets = slid_offsets(quads.y, moments.activity);
    let factors = select(-pull(quads.y, moments.activity), moments.of_hidden, is_centered);
    let differences = select(ZEROS, moments.of_visible, is_centered);
    var found = array(ZEROS, ZEROS, ZEROS);
    var stepped: mat4x4f;
    for (var part = 0u; part < 4u; part++) {
        let at = weight_place(4u * quads.x + part, hidden(), quads.y);
        let before = master[at];
        let correction = visible_offsets[part] * factors + differences[part] * hidden_offsets;
        stepped[part] = stepped_weights(at, moments.pairs[part] - correction);
        master[at] = stepped[part];
        copies[at] = narrow(stepped[part]);
        found[0][part] = dot(stepped[part] - before, hidden_offsets);
        found[1][part] = dot(moments.pairs[part], before);
        found[2] += visible_offsets[part] * (stepped[part] - before);
    }
    var turned = transpose(stepped);
    for (var part = 0u; part < 4u; part++) {
        copies[weight_place(4u * quads.y + part, visible(), quads.x)] = narrow(turned[part]);
    }
    if quads.y == 0u {
        notes[place(0u, visible(), quads.x)] = moments.of_visible;
        notes[place(1u, visible(), quads.x)] = moments.of_squares;
    }
    if quads.x == 0u {
        notes[place(0u, hidden(), quads.y)] = moments.of_hidden;
        notes[place(1u, hidden(), quads.y)] = moments.activity;
    }
    return found;
}

fn tiles(side: Side) -> u32 {
    return (side.quads + TILE - 1u) / TILE;
}

// Where a tile's sum of one of the three results of `step_block` lies.
fn part_place(result: u32, tile: u32, quad: u32) -> u32 {
    let width = select(visible().quads, hidden().quads, result == 2u);
    return 2u * all_quads() + result * tiles(hidden()) * visible().quads + tile * width + quad;
}

fn carry_place(quads: vec2u) -> u32 {
    return part_place(2u, tiles(visible()), 0u) + 8u * (quads.x * hidden().quads + quads.y);
}

fn take_carry(quads: vec2u) {
    let at = carry_place(quads);
    let pairs = mat4x4f(notes[at], notes[at + 1u], notes[at + 2u], notes[at + 3u]);
    moments = Moments(pairs, notes[at + 4u], notes[at + 5u], notes[at + 6u], notes[at + 7u]);
}

fn leave_carry(quads: vec2u) {
    let at = carry_place(quads);
    for (var part = 0u; part < 4u; part++) {
        notes[at + part] = moments.pairs[part];
    }
    notes[at + 4u] = moments.of_visible;
    notes[at + 5u] = moments.of_squares;
    notes[at + 6u] = moments.of_hidden;
    notes[at + 7u] = moments.activity;
}

// Adds two runs of rows to the moments and, if they are the last, steps the weights.
@compute @workgroup_size(TILE, TILE)
fn step_weights(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    call = tape;
    let quads = TILE * group.yx + local.yx;
    var found = array(ZEROS, ZEROS, ZEROS);
    if quads.x < visible().quads && quads.y < hidden().quads {
        if call.has_carry != 0u {
            take_carry(quads);
        }
        add_rows(0u, quads);
        add_rows(1u, quads);
        if call.is_last_part != 0u {
            found = step_block(quads);
        } else {
            leave_carry(quads);
        }
    }
    parts[TILE * local.y + local.x] = found;
    workgroupBarrier();
    let result = local.y;
    let is_across = result < 2u;
    let quad = TILE * select(group.x, group.y, is_across) + local.x;
    if result < 3u && quad < select(hidden().quads, visible().quads, is_across) {
        var total = ZEROS;
        for (var other = 0u; other < TILE; other++) {
            total += parts[select(TILE * other + local.x, TILE * local.x + other, is_across)][result];
        }
        notes[part_place(result, select(group.y, group.x, is_across), quad)] = total;
    }
}

fn sum_of_parts(result: u32, across: Side, quad: u32) -> vec4f {
    var total = ZEROS;
    for (var tile = 0u; tile < tiles(across); tile++) {
        total += notes[part_place(result, tile, quad)];
    }
    return total;
}

fn vector_step(memory_plane: u32, side: Side, quad: u32, slope: vec4f) -> vec4f {
    var kept = array(vector(memory_plane, side, quad), vector(memory_plane + 1u, side, quad));
    let made = optimize(slope, &kept);
    vectors[place(memory_plane, side, quad)] = kept[0];
    vectors[place(memory_plane + 1u, side, quad)] = kept[1];
    return made.by;
}

fn step_visible(quad: u32) {
    let before = bias(OWN, visible(), quad);
    let differences = notes[place(0u, visible(), quad)];
    var after = before + vector_step(BIAS_MEMORY, visible(), quad, differences);
    if call.is_centered != 0u {
        after -= sum_of_parts(0u, hidden(), quad);
    }
    if HAS_GAUSSIAN {
        var logs = vector(LOG_SIGMAS + OWN, visible(), quad);
        if call.learns_sigma != 0u {
            let slopes = notes[place(1u, visible(), quad)] - before * differences - sum_of_parts(1u, hidden(), quad);
            logs += vector_step(SIGMA_MEMORY, visible(), quad, select(ZEROS, slopes, is_of_kind(GAUSSIAN, visible(), quad)));
            logs = clamp(logs, vec4f(LEAST_LOG_SIGMA), vec4f(MOST_LOG_SIGMA));
            vectors[place(LOG_SIGMAS + OWN, visible(), quad)] = logs;
        }
        after *= exp(logs);
    }
    vectors[place(BIASES + OWN, visible(), quad)] = after;
}

fn step_hidden(quad: u32) {
    let activity = notes[place(1u, hidden(), quad)];
    var by = vector_step(BIAS_MEMORY, hidden(), quad, notes[place(0u, hidden(), quad)] + pull(quad, activity));
    if call.is_centered != 0u {
        by -= sum_of_parts(2u, visible(), quad);
    }
    vectors[place(BIASES + OWN, hidden(), quad)] += by;
    vectors[place(OFFSETS, hidden(), quad)] = slid_offsets(quad, activity);
}

@compute @workgroup_size(TILE * TILE)
fn step_biases(@builtin(global_invocation_id) id: vec3u) {
    call = tape;
    if id.x < visible().quads {
        step_visible(id.x);
    } else if id.x < all_quads() {
        step_hidden(id.x - visible().quads);
    }
}
