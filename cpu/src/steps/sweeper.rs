//! A rule with its arrays on a device, and the sweeps that advance them.

use super::correlation::Correlation;
use super::erased_rule::ErasedRule;
use super::matched_layers::Layers;
use super::mesh::Mesh;
use super::points::{Receivers, Sources};
use super::step_under_way::{StepUnderWay, entry};
use crate::engine::threads::{self, HostSweep};
use crate::plan::{Region, SweepLaunch, SweepPlanner, frame};
use crate::{Array, DType, Result, View};
use rustencil_gpu::args::{Banks, Sweep, SweepArgs};
use rustencil_gpu::entry::{Entry, HOLD, LAYERS, POINTS};
use rustencil_gpu::rule::Traits;
use std::collections::HashMap;

/// The owned cells that a sweep takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Share {
    All,
    /// Those that no side holds.
    Free,
    /// Those that need no halo.
    Interior,
    /// The others.
    Rim,
}

/// What completes each step of a wave. With any of it, steps are not fused.
#[derive(Default)]
pub(super) struct BesideRule {
    pub layers: Vec<Layers>,
    /// Their values are the table's.
    pub sources: Option<Sources>,
    pub receivers: Option<Receivers>,
}

impl BesideRule {
    fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.sources.is_none() && self.receivers.is_none()
    }
}

/// The banks, each with whether a sweep writes it. It borrows only those fields of the sweeper.
macro_rules! arrays {
    ($sweeper:expr) => {
        || {
            let read =
                $sweeper.levels.iter().chain(&$sweeper.coefficients).chain(&$sweeper.mask).chain([&$sweeper.table]);
            read.map(|array| (array.view(), false))
                .chain($sweeper.spares.iter().map(|array| (array.view(), true)))
                .collect()
        }
    };
}

pub(super) struct Sweeper {
    pub mesh: Mesh,
    rule: ErasedRule,
    /// It takes the steps in the rule's place.
    pub correlation: Option<Correlation>,
    pub beside: BesideRule,
    /// The time levels, newest first, and the banks that the next sweep writes them to.
    levels: Vec<Array>,
    spares: Vec<Array>,
    pub coefficients: Vec<Array>,
    pub table: Array,
    mask: Option<Array>,
    /// The addresses of the banks whose fixed rims are known to equal the current one's. A sweep into those skips them.
    settled: Vec<u64>,
    plans: HashMap<(Share, usize), Vec<SweepLaunch>>,
}

impl Sweeper {
    /// Every level starts as `fields`. Scratch fields and coefficient arrays start as zeros.
    pub fn new(mut mesh: Mesh, rule: ErasedRule, fields: &[View], held: Option<View>) -> Result<Self> {
        mesh.arrange_fields(rule.traits.fields)?;
        let banks = |count: usize| {
            (0..count).map(|_| mesh.allocate(rule.traits.fields, mesh.dtype)).collect::<Result<Vec<_>>>()
        };
        let (levels, spares) = (banks(rule.traits.levels)?, banks(1)?);
        for (level, (index, &field)) in
            levels.iter().flat_map(|level| fields.iter().enumerate().map(move |field| (level, field)))
        {
            mesh.start(index, field, mesh.view(level, index))?;
        }
        let mask = held.map(|_| mesh.allocate(1, DType::U8)).transpose()?;
        if let Some((held, mask)) = held.zip(mask.as_ref()) {
            mesh.write_mask(held, mesh.view(mask, 0))?;
        }
        let (table, plans) = (mesh.device.zeros(&[1], mesh.dtype)?, HashMap::new());
        let mut sweeper = Self {
            mesh,
            rule,
            correlation: None,
            beside: BesideRule::default(),
            levels,
            spares,
            coefficients: Vec::new(),
            table,
            mask,
            settled: Vec::new(),
            plans,
        };
        sweeper.prepare()?;
        Ok(sweeper)
    }

    /// Goes on with another rule for the same fields.
    pub fn change_rule(&mut self, rule: ErasedRule) -> Result<()> {
        let old = std::mem::replace(&mut self.rule, rule);
        self.prepare().inspect_err(|_| self.rule = old)
    }

    fn prepare(&mut self) -> Result<()> {
        while self.coefficients.len() < self.rule.traits.coefficients {
            self.coefficients.push(self.mesh.allocate(1, self.mesh.dtype)?);
        }
        self.plans.clear();
        self.reserve(self.depth(u64::MAX))
    }

    /// Allocates the banks that a sweep writes. After a single step, the level before is the bank that was current.
    fn reserve(&mut self, depth: usize) -> Result<()> {
        while self.spares.len() < depth.min(self.levels.len()) {
            self.spares.push(self.mesh.allocate(self.rule.traits.fields, self.mesh.dtype)?);
        }
        Ok(())
    }

    /// `None` on the engine that launches no kernels.
    fn planner(&self) -> Option<SweepPlanner<'_>> {
        let (rule, kernels, limits) = (self.rule.traits, self.rule.kernels, self.mesh.device.engine().limits()?);
        let (spans, array_cells) = (&self.mesh.spans, self.mesh.array_cells);
        Some(SweepPlanner { rule, kernels, spans, array_cells, masked: self.mask.is_some(), limits })
    }

    /// How many of `steps` the next sweep can take.
    pub fn depth(&self, steps: u64) -> usize {
        let most = if self.correlation.is_none() && self.beside.is_empty() { usize::MAX } else { 1 };
        let (mesh, steps) = (&self.mesh, steps.try_into().unwrap_or(usize::MAX).min(most));
        self.planner().map_or_else(
            || threads::depth(&mesh.spans, mesh.stages).min(steps),
            |planner| planner.depth(&mesh.owned, steps),
        )
    }

    /// How many of them it should take.
    pub fn fastest_depth(&self, steps: u64) -> usize {
        let most = self.depth(steps);
        let planner = self.planner().filter(|_| steps > most as u64);
        planner.map_or(most, |planner| planner.fastest_depth(&self.mesh.owned, most))
    }

    /// Whether another rule has the type of this one's.
    pub fn has_rule_like(&self, other: &ErasedRule) -> bool {
        self.rule.type_id == other.type_id
    }

    pub fn traits(&self) -> Traits {
        self.rule.traits
    }

    pub fn level(&self, level: usize) -> &Array {
        &self.levels[level]
    }

    /// A bank that is free between sweeps. After a single step of a rule of one level, it holds the values before.
    pub fn spare(&self) -> &Array {
        &self.spares[0]
    }

    fn regions(&self, share: Share, depth: usize) -> Vec<Region> {
        match share {
            Share::All => vec![self.mesh.owned.clone()],
            Share::Free => vec![self.mesh.free_among(&self.mesh.owned)],
            Share::Interior => vec![self.mesh.interior(depth)],
            Share::Rim => frame(&self.mesh.owned, &self.mesh.interior(depth)),
        }
    }

    /// The kernels of a sweep of all the cells. Those of a filter are not among them.
    fn entries(&self, depth: usize) -> Result<Vec<&'static Entry>> {
        let Some(planner) = self.planner() else { return Ok(Vec::new()) };
        if self.correlation.is_some() {
            return Ok(vec![entry(&HOLD, &self.mesh)]);
        }
        let BesideRule { layers, sources, receivers } = &self.beside;
        let layers = (!layers.is_empty()).then(|| entry(&LAYERS, &self.mesh));
        let points = (sources.is_some() || receivers.is_some()).then(|| entry(&POINTS, &self.mesh));
        let launches = planner.launches(&self.regions(Share::All, depth), depth)?;
        Ok(launches.iter().map(|launch| launch.entry).chain(layers).chain(points).collect())
    }

    /// Loads the kernels of sweeps of every depth, so that advancing only enqueues.
    pub fn preload(&mut self) -> Result<()> {
        if let Some(correlation) = &mut self.correlation {
            correlation.plan(&self.mesh, &self.mesh.owned, [&self.levels[0], &self.spares[0]])?;
        }
        if self.mesh.device.gpu().is_none() {
            return Ok(());
        }
        let mut depths: Vec<usize> = (1..=self.depth(u64::MAX) as u64).map(|steps| self.depth(steps)).collect();
        depths.dedup();
        for depth in depths {
            self.entries(depth)?.into_iter().try_for_each(|entry| self.mesh.device.engine().preload(entry))?;
        }
        Ok(())
    }

    /// The step from which the table's value stays the same.
    pub fn steady_from(&self) -> u64 {
        self.table.shape()[0] as u64 - 1
    }

    /// Of the levels' banks.
    pub fn addresses(&self) -> Vec<u64> {
        self.levels.iter().map(|bank| bank.view().address).collect()
    }

    /// Moves the levels back to the banks at these [`Self::addresses`].
    pub fn return_to(&mut self, homes: &[u64]) -> Result<()> {
        let find = |banks: &[Array], home: u64| banks.iter().position(|bank| bank.view().address == home);
        for (level, &home) in homes.iter().enumerate() {
            if let Some(lodger) = find(&self.levels, home).filter(|&lodger| lodger != level) {
                self.move_level(lodger, find(&self.spares, homes[lodger]).unwrap_or(0))?;
            }
            find(&self.spares, home).map_or(Ok(()), |spare| self.move_level(level, spare))?;
        }
        Ok(())
    }

    fn move_level(&mut self, level: usize, spare: usize) -> Result<()> {
        let (source, target) = (self.levels[level].view(), self.spares[spare].view());
        let bytes = source.layout.bytes();
        // SAFETY: they are two of this sweeper's own banks, which are equal in size and have no gaps.
        unsafe { self.mesh.device.engine().copy_within(source.address, target.address, bytes)? };
        std::mem::swap(&mut self.levels[level], &mut self.spares[spare]);
        Ok(())
    }

    /// The names of the kernels that a single step and the deepest sweep launch.
    pub fn kernels(&self) -> Result<Vec<&'static str>> {
        let entries = [self.entries(1)?, self.entries(self.depth(u64::MAX))?].concat();
        Ok(entries.into_iter().map(|entry| entry.name).collect())
    }

    fn arguments(&self, step: u64, depth: usize) -> Sweep {
        Sweep {
            banks: self.banks(depth),
            spans: self.mesh.spans,
            zones: Default::default(),
            step,
            depth: depth as i32,
            stage: 0,
        }
    }

    fn banks(&self, depth: usize) -> Banks {
        let first = |arrays: Option<&Array>| {
            arrays.map_or(0, |arrays| arrays.view().address + (self.mesh.first * arrays.dtype().bytes()) as u64)
        };
        Banks {
            current: first(self.levels.first()),
            previous: first(self.levels.get(1)),
            next: first(self.spares.first()),
            before_next: first(self.spares.get(1)),
            field_stride: self.mesh.array_cells as i64,
            coefficients: std::array::from_fn(|array| first(self.coefficients.get(array))),
            mask: first(self.mask.as_ref()),
            writes_before: depth > 1 && self.levels.len() > 1,
            masked: self.mask.is_some(),
            table: self.table.view().address,
            table_last: self.steady_from(),
        }
    }

    /// Starts `depth` steps of some cells, after `step` earlier ones. [`Self::commit`] makes them current.
    pub fn sweep(&mut self, share: Share, step: u64, depth: usize) -> Result<()> {
        self.reserve(depth)?;
        let (sweep, regions) = (self.arguments(step, depth), self.regions(share, depth));
        if let Some(correlation) = &mut self.correlation {
            let step = StepUnderWay { mesh: &self.mesh, sweep, arrays: &arrays!(self) };
            return regions
                .iter()
                .try_for_each(|region| correlation.step(&step, region, [&self.levels[0], &self.spares[0]]));
        }
        let mut args = SweepArgs { sweep, rule: self.rule.parameters };
        let Some(planner) = self.planner() else {
            let ErasedRule { traits: rule, advance, .. } = self.rule;
            let host = HostSweep { sweep: &args.sweep, args: &raw const args as u64, rule, advance };
            // SAFETY: the arrays are this sweeper's own, in the mesh's layout, and the parameters are the rule's.
            let run = || regions.iter().for_each(|region| unsafe { host.run(region) });
            // A sweep writes only the spare banks, so after a panic the fields are still whole.
            return threads::catching_panics(run);
        };
        if let Some(launches) = (!self.plans.contains_key(&(share, depth))).then(|| planner.launches(&regions, depth)) {
            self.plans.insert((share, depth), launches?);
        }
        let memory = arrays!(self);
        for launch in &self.plans[&(share, depth)] {
            (args.sweep.zones, args.sweep.stage) = (launch.zones, launch.stage);
            // SAFETY: as above, and the launch was planned for this mesh and this rule.
            unsafe { self.mesh.device.engine().launch(launch.entry, launch.grid, (&raw const args).cast(), &memory)? };
        }
        Ok(())
    }

    /// Advances all the owned cells, and makes them current.
    pub fn advance(&mut self, step: u64, depth: usize) -> Result<()> {
        self.reserve(depth)?;
        let mut written = self.spares.iter().take(depth.min(2));
        let settled = written.all(|bank| self.settled.contains(&bank.view().address));
        self.sweep(if settled { Share::Free } else { Share::All }, step, depth)?;
        if !settled {
            self.settled.extend(self.spares.iter().take(depth.min(2)).map(|bank| bank.view().address));
        }
        self.commit(step, depth)
    }

    /// To be called when anything but a sweep may have written to a bank.
    pub fn unsettle(&mut self) {
        self.settled.clear();
    }

    /// Completes the steps that the sweeps of all the owned cells have started, and makes them current.
    pub fn commit(&mut self, step: u64, depth: usize) -> Result<()> {
        if !self.beside.is_empty() {
            let step = StepUnderWay { mesh: &self.mesh, sweep: self.arguments(step, depth), arrays: &arrays!(self) };
            // This comes first, since it can run out of memory, and then nothing has changed.
            self.beside.receivers.iter_mut().try_for_each(|receivers| receivers.record(&step))?;
            self.beside.layers.iter().try_for_each(|layers| layers.complete(&step))?;
            self.beside.sources.iter().try_for_each(|sources| sources.complete(&step, &self.table))?;
        }
        if depth == 1 {
            self.levels.rotate_right(1);
        }
        let written = if depth == 1 { 1 } else { self.levels.len() };
        self.levels[..written].swap_with_slice(&mut self.spares[..written]);
        Ok(())
    }
}
