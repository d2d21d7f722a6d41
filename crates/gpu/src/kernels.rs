//! The shaders, compiled when they are first needed, for the kinds of unit at hand.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use wgpu::{
    BindGroupLayout, BindGroupLayoutDescriptor, BindGroupLayoutEntry, BindingType,
    BufferBindingType, ComputePipeline, ComputePipelineDescriptor, PipelineCompilationOptions,
    PipelineLayoutDescriptor, ShaderModuleDescriptor, ShaderSource, ShaderStages,
};

use crate::layout::wgsl_constants;

/// The one entry point that follows a path.
pub const ANNEAL: &str = "anneal";

/// Entry points that share their bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Chains,
    Update,
}

/// What is fixed when a shader is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub lanes: usize,
    pub has_half_weights: bool,
    pub has_gaussian: bool,
    pub has_categorical: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub family: Family,
    pub entry: &'static str,
    pub variant: Variant,
    /// Whether the path has an anchor, and the kernel follows the path.
    pub is_anchored: bool,
}

pub struct Kernels {
    layouts: [BindGroupLayout; 2],
    compiled: Mutex<HashMap<Kernel, ComputePipeline>>,
}

impl Family {
    /// Binding 0 is the call. With it an update has all eight buffers that every adapter allows.
    fn layout(self, device: &wgpu::Device) -> BindGroupLayout {
        let (read, written) = if self == Self::Chains { (5, 2) } else { (3, 5) };
        let entry = |binding| BindGroupLayoutEntry {
            binding,
            visibility: ShaderStages::COMPUTE,
            ty: BindingType::Buffer {
                ty: BufferBindingType::Storage { read_only: binding < read },
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let entries = &Vec::from_iter((0..read + written).map(entry));
        device.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries })
    }
}

impl Kernel {
    fn source(self) -> String {
        let Variant { lanes, has_half_weights, has_gaussian, has_categorical } = self.variant;
        let choices = format!(
            "const LANES = {lanes}u;\nconst HAS_GAUSSIAN = {has_gaussian};\n\
             const HAS_CATEGORICAL = {has_categorical};\nconst IS_ANNEALED = {};\n\
             const IS_ANCHORED = {};\n",
            self.entry == ANNEAL,
            self.is_anchored,
        );
        let weights = match has_half_weights {
            true => include_str!("shaders/half_weights.wgsl"),
            false => include_str!("shaders/full_weights.wgsl"),
        };
        let body = match self.family {
            Family::Chains => concat!(
                include_str!("shaders/random.wgsl"),
                include_str!("shaders/half_steps.wgsl"),
                include_str!("shaders/sweeps.wgsl"),
                include_str!("shaders/transfers.wgsl"),
            ),
            Family::Update => include_str!("shaders/update.wgsl"),
        };
        [&wgsl_constants(), &choices, include_str!("shaders/units.wgsl"), weights, body].concat()
    }
}

impl Kernels {
    pub fn new(device: &wgpu::Device) -> Self {
        let layouts = [Family::Chains, Family::Update].map(|family| family.layout(device));
        Self { layouts, compiled: Mutex::default() }
    }

    pub fn layout(&self, family: Family) -> &BindGroupLayout {
        &self.layouts[family as usize]
    }

    pub fn pipeline(&self, device: &wgpu::Device, kernel: Kernel) -> ComputePipeline {
        let compile = || {
            let (label, source) = (Some(kernel.entry), ShaderSource::Wgsl(kernel.source().into()));
            let layout = device.create_pipeline_layout(&PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(self.layout(kernel.family))],
                ..Default::default()
            });
            device.create_compute_pipeline(&ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &device.create_shader_module(ShaderModuleDescriptor { label, source }),
                entry_point: label,
                // The shaders write their shared memory before they read it.
                compilation_options: PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        compiled.entry(kernel).or_insert_with(compile).clone()
    }
}
