//! How much more memory this process may take, so that a job is refused and not killed.

use crate::Cause;

/// A need below this is not worth asking the system about.
const NEGLIGIBLE: usize = 1 << 25;
/// The bytes or cells between two looks of a [`Watch`].
const BETWEEN_LOOKS: usize = 1 << 22;

/// Refuses `what` if it needs more bytes than are left.
pub fn require(bytes: usize, what: &str) -> Result<(), Cause> {
    match (bytes > NEGLIGIBLE).then(room).flatten() {
        Some(room) if bytes > room => {
            Err(Cause::NoMemory { what: what.to_owned(), needed: bytes, room })
        }
        _ => Ok(()),
    }
}

/// Stops reading whose result keeps growing, while there is still room for a vector to double.
#[derive(Debug, Default)]
pub(crate) struct Watch {
    since_look: usize,
    first_room: Option<usize>,
}

impl Watch {
    /// Notes that so many more bytes or cells have been taken in.
    pub fn add(&mut self, count: usize) -> Result<(), Cause> {
        self.since_look += count;
        if self.since_look < BETWEEN_LOOKS {
            return Ok(());
        }
        self.since_look = 0;
        let Some(room) = room() else { return Ok(()) };
        let first = *self.first_room.get_or_insert(room);
        let taken = first.saturating_sub(room);
        if taken + taken / 4 > room { Err(Cause::FillsMemory(first)) } else { Ok(()) }
    }
}

/// The least that is left under `ulimit -v`, `ulimit -d`, the container's limit and the machine's.
#[cfg(target_os = "linux")]
fn room() -> Option<usize> {
    use std::fs::read_to_string;

    use rustix::process::{Resource, getrlimit};

    let pages = read_to_string("/proc/self/statm").ok()?;
    let used = |field: usize| {
        Some(pages.split(' ').nth(field)?.parse::<usize>().ok()? * rustix::param::page_size())
    };
    let (mapped, resident, data) = (used(0)?, used(1)?, used(5)?);
    let own_group = read_to_string("/proc/self/cgroup").ok().and_then(|groups| {
        let path = groups.lines().find_map(|line| line.strip_prefix("0::"))?;
        Some(format!("/sys/fs/cgroup{path}/memory.max"))
    });
    let groups = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let of_groups = (groups.into_iter().chain(own_group.as_deref()))
        .map(|path| (read_to_string(path).ok().and_then(|it| it.trim().parse().ok()), resident));
    let machine = rustix::system::sysinfo();
    let installed = (machine.totalram as usize + machine.totalswap as usize) as u64;
    let limits = [
        (getrlimit(Resource::As).current, mapped),
        (getrlimit(Resource::Data).current, data),
        (Some(installed * u64::from(machine.mem_unit)), resident),
    ];
    let left = |(limit, used): (Option<u64>, usize)| {
        Some(usize::try_from(limit?).ok()?.saturating_sub(used))
    };
    limits.into_iter().chain(of_groups).filter_map(left).min()
}

/// Elsewhere only the fixed limits hold.
#[cfg(not(target_os = "linux"))]
fn room() -> Option<usize> {
    None
}
