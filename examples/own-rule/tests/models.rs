//! The models against their exact solutions, on the CPU and on the GPU if there is one.

#![forbid(unsafe_code)]

#[path = "../checks/tests/common/gpu.rs"]
mod gpu;
#[path = "../src/models.rs"]
mod models;

use gpu::gpu;
use models::Finding;
use rustencil::{Device, Result, Stepper};
use rustencil_link as _;

rustencil::include_rules!(Kernels = "example-rules");

fn agrees_with_theory(experiment: fn(&Device) -> Result<Vec<Finding>>, count: usize, tolerance: f64) -> Result<()> {
    for device in [Device::cpu()].into_iter().chain(gpu()) {
        let findings = experiment(&device)?;
        assert_eq!(findings.len(), count);
        for Finding { what, measured, exact } in findings {
            assert!((measured / exact - 1.0).abs() < tolerance, "on {device}, the {what} is {measured}, not {exact}");
        }
    }
    Ok(())
}

#[test]
fn flow_in_a_channel_has_poiseuilles_profile() -> Result<()> {
    agrees_with_theory(models::channel_flow, 4, 0.003)
}

#[test]
fn a_cavity_rings_at_its_own_frequency() -> Result<()> {
    agrees_with_theory(models::cavity_frequency, 1, 0.001)
}

#[test]
fn p_and_s_waves_arrive_on_time() -> Result<()> {
    agrees_with_theory(models::arrival_times, 4, 0.005)
}

#[test]
fn the_kernels_give_the_bits_of_the_cpu() -> Result<()> {
    type Start = fn(&Device, [usize; 3]) -> Result<Stepper>;
    let starts: [Start; 3] = [models::channel, models::cavity, |device, shape| {
        models::ground(device, shape, |at| at[2] % 5 < 2, |axis, [z, y, x]| (z + 2.0 * y + x * axis as f64).sin())
    }];
    let engines = [(Device::emulator(), [7, 6, 9])].into_iter().chain(gpu().map(|gpu| (gpu, [70, 61, 139])));
    for ((device, shape), start) in engines.flat_map(|engine| starts.map(|start| (engine.clone(), start))) {
        let (mut found, mut expected) = (start(&device, shape)?, start(&Device::cpu(), shape)?);
        assert!(found.kernels()?.iter().all(|name| name.contains("column")), "{:?}", found.kernels());
        found.advance(4).and(expected.advance(4))?;
        for (field, (found, expected)) in found.arrays().into_iter().zip(expected.arrays()).enumerate() {
            assert!(found.to_vec::<f32>()? == expected.to_vec::<f32>()?, "field {field} on {device}");
        }
    }
    Ok(())
}
