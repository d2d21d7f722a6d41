// Ways into a page of chains, and out of it.

fn bits_at(start: u32, quad: u32) -> vec4f {
    let word = source[start + row * call.width + quad / 8u];
    return vec4f((vec4u(word) >> (units_of(quad) % 32u)) & vec4u(1u));
}

fn dense_quad(quad: u32) -> vec4f {
    let at = row * visible().units + min(units_of(quad), vec4u(visible().units - 1u));
    return bitcast<vec4f>(vec4u(source[at.x], source[at.y], source[at.z], source[at.w]));
}

// First comes where each row starts, and then pairs of a unit and its value.
fn sparse_quad(quad: u32) -> vec4f {
    var low = source[row];
    var high = source[row + 1u];
    while low < high {
        let middle = low + (high - low) / 2u;
        if source[call.start + 2u * middle] < 4u * quad {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    var values = ZEROS;
    for (var entry = low; entry < min(low + 4u, source[row + 1u]); entry++) {
        let at = call.start + 2u * entry;
        values = select(values, vec4f(bitcast<f32>(source[at + 1u])), units_of(quad) == vec4u(source[at]));
    }
    return values;
}

@compute @workgroup_size(LANES)
fn load_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        var values: vec4f;
        switch call.form {
            case BITS: { values = bits_at(0u, quad); }
            case SPARSE: { values = sparse_quad(quad); }
            default: { values = dense_quad(quad); }
        }
        if HAS_GAUSSIAN {
            values *= exp(-vector(LOG_SIGMAS + OWN, visible(), quad));
        }
        store(VALUES, visible(), quad, if_present(visible(), quad, values));
        if call.gaps_start != 0u {
            store(FREE, visible(), quad, bits_at(call.gaps_start, quad));
        }
    }
    send(visible(), hidden(), true);
    store_hidden_means();
}

fn source_quad(plane: u32, side: Side, quad: u32) -> vec4f {
    let at = 4u * (origin + place(plane, side, quad));
    return bitcast<vec4f>(vec4u(source[at], source[at + 1u], source[at + 2u], source[at + 3u]));
}

// The source is the page of the batch.
@compute @workgroup_size(LANES)
fn start_at_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        store(VALUES, visible(), quad, source_quad(VALUES, visible(), quad));
    }
    for (var quad = lane; quad < hidden().quads; quad += LANES) {
        store(SUMS + OWN, hidden(), quad, source_quad(SUMS + OWN, hidden(), quad));
    }
    draw(OWN_MODEL, hidden(), vec2u(0u, FIRST_DRAW));
    page[tally_place()] = vec4u(0u);
}

fn load_hidden_bits() {
    for (var quad = lane; quad < hidden().quads; quad += LANES) {
        store(VALUES, hidden(), quad, if_present(hidden(), quad, bits_at(0u, quad)));
    }
}

@compute @workgroup_size(LANES)
fn start_at_hidden(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        store(VALUES, visible(), quad, ZEROS);
    }
    load_hidden_bits();
    page[tally_place()] = vec4u(0u);
}

// The bit after a row's hidden units says whether its clamped chain has run before.
@compute @workgroup_size(LANES)
fn resume_fill(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    draw(OWN_MODEL, hidden(), vec2u(0u, FIRST_DRAW));
    if bits_at(0u, hidden().units / 4u)[hidden().units % 4u] != 0.0 {
        load_hidden_bits();
    }
}

fn packed(side: Side, word: u32) -> u32 {
    var bits = 0u;
    for (var quad = 8u * word; quad < min(8u * word + 8u, side.quads); quad++) {
        bits |= dot(vec4u(load(VALUES, side, quad) != ZEROS), vec4u(1u) << (units_of(quad) % 32u));
    }
    return bits;
}

@compute @workgroup_size(LANES)
fn give(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    for (var word = lane; word < call.width; word += LANES) {
        var value: u32;
        switch call.form {
            case VISIBLE_BITS: { value = packed(visible(), word); }
            case HIDDEN_BITS: { value = packed(hidden(), word); }
            case FILL_BITS: {
                let marker = u32(word == hidden().units / 32u) << (hidden().units % 32u);
                value = packed(hidden(), word) | marker;
            }
            default: { value = page[origin + call.start + word / 4u][word % 4u]; }
        }
        sink[row * call.width + word] = value;
    }
}
