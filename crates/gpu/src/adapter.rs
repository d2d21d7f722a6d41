//! Which adapter is meant.

use harmonium_core::Fault;
use wgpu::{Adapter, Backends, DeviceType, Instance, InstanceDescriptor};

/// The best adapter whose name has `wanted` in it or, with no name, the best that is a real card.
pub fn choose(wanted: Option<&str>) -> Result<Adapter, Fault> {
    let instance = Instance::new(InstanceDescriptor::new_without_display_handle());
    let mut adapters = pollster::block_on(instance.enumerate_adapters(Backends::PRIMARY));
    let found = adapters.iter().map(Adapter::get_info).map(|it| (it.name, it.device_type));
    Ok(adapters.swap_remove(pick(&Vec::from_iter(found), wanted)?))
}

fn pick(found: &[(String, DeviceType)], wanted: Option<&str>) -> Result<usize, Fault> {
    let fits = |(name, kind): &(String, DeviceType)| match wanted {
        Some(wanted) => name.to_lowercase().contains(&wanted.to_lowercase()),
        None => *kind != DeviceType::Cpu,
    };
    let rank = |&at: &usize| match found[at].1 {
        DeviceType::DiscreteGpu => 0,
        DeviceType::Cpu => 2,
        _ => 1,
    };
    (0..found.len()).filter(|&at| fits(&found[at])).min_by_key(rank).ok_or_else(|| {
        let names = Vec::from_iter(found.iter().map(|(name, _)| format!("{name:?}"))).join(", ");
        Fault(match wanted {
            _ if found.is_empty() => "there is no GPU with a Vulkan or Metal driver\n  \
                install the card's driver, or use the device cpu"
                .to_owned(),
            Some(wanted) => format!("no GPU has {wanted:?} in its name\n  there is: {names}"),
            None => format!(
                "there is no GPU, only software in place of one: {names}\n  use the device cpu, \
                 which is far faster, or ask for the software with gpu:NAME"
            ),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_come_first_and_software_only_by_name() {
        let found = [
            ("llvmpipe (LLVM 15)", DeviceType::Cpu),
            ("Intel UHD", DeviceType::IntegratedGpu),
            ("NVIDIA RTX", DeviceType::DiscreteGpu),
        ]
        .map(|(name, kind)| (name.to_owned(), kind));
        assert_eq!(pick(&found, None), Ok(2));
        assert_eq!(pick(&found, Some("intel")), Ok(1));
        assert_eq!(pick(&found, Some("LLVMpipe")), Ok(0));
        assert!(pick(&found[..1], None).unwrap_err().0.contains("only software"));
        assert!(pick(&found, Some("amd")).unwrap_err().0.contains("\"NVIDIA RTX\""));
        assert!(pick(&[], Some("amd")).unwrap_err().0.contains("driver"));
    }
}
