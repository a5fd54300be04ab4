//! One suite that checks every engine against the reference.
//!
//! Tests named `cuda::` run where there is a GPU, and show as ignored elsewhere; `RUSTENCIL_REQUIRE_GPU=1` makes them
//! fail instead. `RUSTENCIL_SEED=N` draws other random cases.

mod arithmetic;
mod arrays;
mod borrowing;
mod chains;
mod composites;
mod cpu_ranks;
mod examples;
mod filters;
mod footprints;
mod huge;
mod images;
mod lessons;
mod library;
mod ordinary;
mod otsu;
mod peaks;
mod physics;
mod poisson;
mod random_chains;
mod reductions;
mod requests;
mod sides;
mod steps;
mod surveys;
mod tiles;
mod types;

use libtest_mimic::{Arguments, Trial};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustencil::{Device, Limits, Plan};
use rustencil_link as _;
use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, LazyLock};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Test = (&'static str, fn(&Device) -> Outcome);

/// Lists functions with their names.
macro_rules! tests {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}
use tests;

/// A random request that can check itself.
trait Case: Debug + Send + Sync {
    /// Its plan, if it is a filter or element-wise work.
    fn plan(&self, _: &Device) -> Option<Plan> {
        None
    }

    /// The kernels that it launches.
    fn kernels(&self, device: &Device) -> Vec<&'static str> {
        self.plan(device).iter().flat_map(Plan::kernels).collect()
    }

    fn check(&self, device: &Device) -> Outcome;
}

fn seed() -> u64 {
    std::env::var("RUSTENCIL_SEED").map_or(1, |seed| seed.parse().expect("RUSTENCIL_SEED is a number"))
}

/// A GPU's driver compiles kernels for nearly every case, one at a time. So unless `RUSTENCIL_ALL_CASES=1`, it takes one
/// case in so many.
fn one_case_in(device: &Device) -> usize {
    if device.gpu().is_some() && std::env::var("RUSTENCIL_ALL_CASES").as_deref() != Ok("1") { 10 } else { 1 }
}

/// Each `shard` draws other cases.
fn runner(cases: u32, shard: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed() ^ u64::from(shard) << 32),
        failure_persistence: None,
        max_shrink_time: 20_000,
        ..Config::default()
    })
}

fn property(cases: u32, shard: u32, strategy: impl Strategy<Value: Case>, device: &Device) -> Outcome {
    let result = runner(cases, shard)
        .run(&strategy, |case| case.check(device).map_err(|error| TestCaseError::fail(error.to_string())));
    Ok(result.map_err(|error| error.to_string())?)
}

const CASES_PER_KERNEL: usize = 5;

/// Random cases, sorted by the kernels that they reach. Planning is cheap, so even a rare kernel gets its share.
static BY_KERNEL: LazyLock<ByKernel> = LazyLock::new(|| {
    let mut runner = runner(0, 0);
    let any = prop_oneof![
        18 => requests::case().prop_map(|case| Arc::new(case) as Arc<dyn Case>),
        1 => reductions::case().prop_map(|case| Arc::new(case) as Arc<dyn Case>),
        1 => arithmetic::case().prop_map(|case| Arc::new(case) as Arc<dyn Case>),
    ];
    let drawn = (0..100_000).map(|_| any.new_tree(&mut runner).unwrap().current());
    by_kernel(drawn.chain(draw(2000, footprints::rare())), &Device::emulator())
});

/// For the kernels that a GPU with more shared memory takes only for larger windows.
static BY_KERNEL_ON_H100: LazyLock<ByKernel> =
    LazyLock::new(|| by_kernel(draw(600, footprints::longest_sorted()), &Device::emulator_with(ordinary::H100)));

type ByKernel = HashMap<&'static str, Vec<Arc<dyn Case>>>;

fn draw(count: usize, strategy: impl Strategy<Value: Case + 'static>) -> impl Iterator<Item = Arc<dyn Case>> {
    let mut runner = runner(0, 1);
    (0..count).map(move |_| Arc::new(strategy.new_tree(&mut runner).unwrap().current()) as _)
}

fn by_kernel(drawn: impl Iterator<Item = Arc<dyn Case>>, device: &Device) -> ByKernel {
    let mut cases = ByKernel::new();
    for case in drawn {
        let mut kernels = case.kernels(device);
        kernels.sort_unstable();
        kernels.dedup();
        for kernel in kernels {
            let cases = cases.entry(kernel).or_default();
            cases.extend((cases.len() < CASES_PER_KERNEL).then(|| case.clone()));
        }
    }
    cases
}

fn kernel(name: &str, device: &Device) -> Outcome {
    if name == "multigrid_f64" {
        return poisson::poisson_matches_the_cpu(device);
    }
    let mut cases: Vec<Arc<dyn Case>> = match steps::cases_for(name, device) {
        Some(cases) => cases.into_iter().map(|case| Arc::new(case) as _).collect(),
        None => BY_KERNEL.get(name).cloned().unwrap_or_default(),
    };
    // A device with other limits plans a few cases differently.
    cases.retain(|case| case.kernels(device).contains(&name));
    if cases.is_empty() {
        let larger = BY_KERNEL_ON_H100.get(name).into_iter().flatten();
        cases.extend(larger.filter(|case| case.kernels(device).contains(&name)).cloned());
    }
    assert!(!cases.is_empty(), "no test reaches this kernel on {device}");
    let step = if cases[0].plan(device).is_some() { one_case_in(device) } else { 1 };
    for case in cases.into_iter().step_by(step) {
        ordinary::check_settings(case.plan(device), name)?;
        case.check(device).map_err(|error| format!("{error}\n{case:?}"))?;
    }
    Ok(())
}

fn an_h100_has_cases_for_every_long_sort(_: &Device) -> Outcome {
    let names = rustencil_gpu::entry::all().map(|entry| entry.name).filter(|name| name.starts_with("long_sort"));
    assert_eq!(Vec::from_iter(names.filter(|name| !BY_KERNEL_ON_H100.contains_key(name))), [""; 0]);
    Ok(())
}

/// The tests of one engine.
struct Suite {
    engine: &'static str,
    device: Result<Device, String>,
    trials: Vec<Trial>,
}

impl Suite {
    fn new(engine: &'static str, device: rustencil::Result<Device>) -> Self {
        Self { engine, device: device.map_err(|cause| cause.to_string()), trials: Vec::new() }
    }

    fn add(&mut self, name: &str, test: impl FnOnce(&Device) -> Outcome + Send + 'static) {
        let ignored = self.device.is_err() && std::env::var("RUSTENCIL_REQUIRE_GPU").as_deref() != Ok("1");
        let device = self.device.clone();
        let trial = Trial::test(format!("{}::{name}", self.engine), move || Ok(test(&device?)?));
        self.trials.push(trial.with_ignored_flag(ignored));
    }

    fn group(mut self, group: &str, tests: &[Test]) -> Self {
        tests.iter().for_each(|&(name, test)| self.add(&format!("{group}::{name}"), test));
        self
    }

    fn random(mut self, cases: u32) -> Self {
        // Shards let several processes share the work.
        const SHARDS: u32 = 10;
        let share = move |device: &Device, parts: u32| cases / parts / SHARDS / one_case_in(device) as u32;
        for shard in 0..SHARDS {
            self.add(&format!("random::filters::{shard}"), move |on| {
                property(share(on, 1), shard, requests::case(), on)
            });
            self.add(&format!("random::tiles::{shard}"), move |on| property(share(on, 5), shard, tiles::case(), on));
            self.add(&format!("random::chains::{shard}"), move |on| {
                property(share(on, 5), shard, random_chains::case(), on)
            });
            self.add(&format!("random::arithmetic::{shard}"), move |on| {
                property(share(on, 2), shard, arithmetic::case(), on)
            });
        }
        self.add("random::reductions", move |device| property(cases / 20, 0, reductions::case(), device));
        self
    }

    fn steps(mut self, cases: u32) -> Self {
        self.add("random::steps", move |device| property(cases, 0, steps::case(), device));
        [physics::QUICK, poisson::QUICK, sides::QUICK, surveys::QUICK]
            .iter()
            .fold(self, |suite, tests| suite.group("physics", tests))
    }

    fn long_runs(self) -> Self {
        [physics::LONG, poisson::LONG, sides::LONG, surveys::LONG]
            .iter()
            .fold(self, |suite, tests| suite.group("physics", tests))
    }

    fn kernels(mut self) -> Self {
        self = self.group("footprints", footprints::TESTS);
        self.add("steps::the_last_walks_of_a_volume_are_shared", steps::the_last_walks_of_a_volume_are_shared);
        for schedule in types::SCHEDULES {
            self.add(&format!("types::{}", schedule.0), move |device| types::check(schedule, device));
        }
        rustencil_gpu::entry::all()
            .for_each(|entry| self.add(&format!("kernel::{}", entry.name), |device| kernel(entry.name, device)));
        self
    }

    fn fixed(self) -> Self {
        self.group("example", examples::TESTS)
            .group("chains", chains::TESTS)
            .group("composites", composites::TESTS)
            .group("image", images::TESTS)
            .group("lesson", lessons::TESTS)
            .group("library", library::TESTS)
            .group("otsu", otsu::TESTS)
            .group("peaks", peaks::TESTS)
            .group("borrowing", borrowing::TESTS)
            .group("tiles", tiles::TESTS)
    }
}

fn main() {
    // With so small a cache, small images are prefetched as large ones are on a GPU, and small grids keep one
    // multiprocessor busy.
    let limits = Limits { cache_bytes: 128 << 10, multiprocessors: 1, ..Limits::default() };
    let suites = [
        Suite::new("cpu", Ok(Device::cpu()))
            .fixed()
            .group("ranks", cpu_ranks::TESTS)
            .random(3000)
            .steps(1500)
            .long_runs(),
        Suite::new("emulator", Ok(Device::emulator_with(limits))).fixed().random(600).steps(200).kernels(),
        // Small arrays meet these limits as huge ones meet a GPU's.
        Suite::new("cramped", Ok(Device::emulator_with(Limits { blocks: 3, shared_bytes: 9000, ..limits })))
            .random(200),
        Suite::new("planned", Ok(Device::emulator_with(ordinary::H100)))
            .group("kernel", tests![an_h100_has_cases_for_every_long_sort])
            .group("steps", &[("small_images_can_fuse_8_steps", steps::small_images_can_fuse_8_steps)])
            .group("ordinary", ordinary::TESTS)
            .group("footprints", footprints::PLANNED),
        Suite::new("cuda", Device::cuda(0))
            .fixed()
            .random(1500)
            .steps(400)
            .long_runs()
            .kernels()
            .group("borrowing", cfg_select! { feature = "cuda" => borrowing::with_cust::TESTS, _ => &[] })
            .group("huge", huge::TESTS),
    ];
    libtest_mimic::run(&Arguments::from_args(), suites.into_iter().flat_map(|suite| suite.trials).collect()).exit();
}
