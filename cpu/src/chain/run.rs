//! The calls that check a chain or a filter, make a plan of it, and run that.

use super::joining::joined;
use super::rounding::{Pending, Value};
use super::{Chain, CheckedChain, Tasks};
use crate::array::Layout;
use crate::error::ensure;
use crate::place::Base;
use crate::plan::check_output;
use crate::prepared::Link;
use crate::{Array, DType, Filter, Plan, Report, Result, View, ViewMut};
use std::ops::Range;

impl Chain {
    /// Checks the chain against the shape and type of each input, which tells its result's, and its halo.
    pub fn check(&self, inputs: &[(&[usize], DType)]) -> Result<CheckedChain> {
        self.added_to(CheckedChain::new(), inputs)
    }

    /// The result's shape, and its type if no other is asked for. Unlike [`Self::check`], it does not ask whether that type
    /// holds the chain's numbers, such as the 300 that is to be added to u8.
    pub fn output(&self, inputs: &[(&[usize], DType)]) -> Result<(Vec<usize>, DType)> {
        let result = self.added_to(CheckedChain { skips_jobs: true, ..CheckedChain::new() }, inputs)?;
        Ok((result.shape().into(), result.dtype()))
    }

    fn added_to(&self, mut checked: CheckedChain, inputs: &[(&[usize], DType)]) -> Result<CheckedChain> {
        let input = |&(shape, dtype): &(&[usize], DType)| {
            Ok(Value { node: checked.add_input(shape, dtype)?, pending: Pending::of_input(dtype, None) })
        };
        let inputs = inputs.iter().map(input).collect::<Result<Vec<_>>>()?;
        checked.add_chain(self, &inputs, true).map(|_| checked)
    }

    /// Checks the chain for these arrays. The result has the output's type, if there is an output.
    pub(crate) fn check_arrays(&self, inputs: &[View], output: Option<View>) -> Result<CheckedChain> {
        let inputs: Vec<_> = inputs.iter().map(|input| (input.shape(), input.dtype())).collect();
        let Some(output) = output else { return self.check(&inputs) };
        let typed = if self.0.dtype.is_some() { self } else { &self.dtype(output.dtype()) };
        let checked = typed.check(&inputs)?;
        check_output(&output.layout, checked.shape(), self.0.dtype).map(|()| checked)
    }

    /// Computes a new array, and waits for it. To learn how many integers did not fit, use [`Self::apply_into`].
    pub fn apply(&self, inputs: &[View]) -> Result<Array> {
        let checked = self.check_arrays(inputs, None)?;
        let mut output = Array::unwritten(inputs[0].device, checked.shape(), checked.dtype())?;
        checked.plan(None, inputs, output.view())?.with_workspace()?.run_once(inputs, output.view_mut())?;
        Ok(output)
    }

    /// Computes into `output`, whose type is the result type, and waits for it. The report covers all the steps.
    pub fn apply_into<'a>(&self, inputs: &[View], output: impl Into<ViewMut<'a>>) -> Result<Report> {
        let output = output.into();
        self.prepare(inputs, output.view())?.run_once(inputs, output)
    }

    /// Checks the chain, loads its kernels, and allocates one workspace, in which the results on the way take turns. Of the
    /// arrays, only their layouts count.
    pub fn prepare<'a>(&self, inputs: &[View], output: impl Into<View<'a>>) -> Result<Plan> {
        self.prepare_without_workspace(inputs, output)?.with_workspace()
    }

    /// As [`Self::prepare`], for a plan whose runs bring their own workspace: see [`Plan::run_with`].
    pub fn prepare_without_workspace<'a>(&self, inputs: &[View], output: impl Into<View<'a>>) -> Result<Plan> {
        let output = output.into();
        self.check_arrays(inputs, Some(output))?.plan(None, inputs, output)
    }
}

impl CheckedChain {
    /// A plan for a box of the result. Each input holds the cells that [`Self::needs`] lists for it.
    pub fn prepare_part<'a>(
        &self,
        results: &[Range<usize>],
        inputs: &[View],
        output: impl Into<View<'a>>,
    ) -> Result<Plan> {
        self.prepare_part_without_workspace(results, inputs, output)?.with_workspace()
    }

    /// As [`Self::prepare_part`], for a plan whose runs bring their own workspace: see [`Plan::run_with`].
    pub fn prepare_part_without_workspace<'a>(
        &self,
        results: &[Range<usize>],
        inputs: &[View],
        output: impl Into<View<'a>>,
    ) -> Result<Plan> {
        self.plan(Some(results), inputs, output.into())
    }

    /// For a box of the result, or else for all of it. The plan has no workspace yet.
    pub(crate) fn plan(&self, results: Option<&[Range<usize>]>, inputs: &[View], output: View) -> Result<Plan> {
        let nodes: Vec<usize> = self.inputs().collect();
        ensure!(inputs.len() == nodes.len(), "the chain takes {} inputs, not {}", nodes.len(), inputs.len());
        let locate = |node: usize, lens: &[usize]| {
            let dtype = self.layout(node).dtype;
            let (view, base) = match nodes.binary_search(&node) {
                Ok(index) => (inputs[index], Base::Input(index)),
                Err(_) if node + 1 == self.nodes.len() => (output, Base::Output),
                // In the output's order of axes, the last step needs no turn, and as a rule nor does the first.
                Err(_) => return Ok((Layout::ordered_like(lens, dtype, &output.layout)?, Base::Workspace)),
            };
            let name = if let Base::Input(index) = base { format!("input {index}") } else { "the output".into() };
            ensure!(
                (view.shape(), view.dtype()) == (lens, dtype),
                "{name} holds {} of shape {:?}, and the chain needs {dtype} of shape {lens:?}",
                view.dtype(),
                view.shape()
            );
            Ok((view.layout, base))
        };
        let Tasks { tasks, bytes, .. } = match (results, output.device.engine().limits()) {
            (Some(results), _) => Tasks::part(self, &self.region_of(results)?, &locate)?,
            (None, Some(limits)) => joined(self, Tasks::whole(self, &locate)?, limits),
            (None, None) => Tasks::whole(self, &locate)?,
        };
        let links = tasks.into_iter().map(|task| Link::new(task.job, task.inputs, task.output, output.device));
        Plan::sequence(links.collect::<Result<_>>()?, bytes, inputs, output)
    }
}

impl Filter {
    /// Computes a new array, and waits for it. To learn how many integers saturated, use [`Self::apply_into`].
    pub fn apply<'a>(&self, input: impl Into<View<'a>>) -> Result<Array> {
        let input = input.into();
        let (shape, dtype) = self.output(input)?;
        let mut output = Array::unwritten(input.device, &shape, dtype)?;
        self.apply_into(input, &mut output)?;
        Ok(output)
    }

    /// Computes into `output`, whose type is the result type, and waits for it.
    pub fn apply_into<'a, 'b>(&self, input: impl Into<View<'a>>, output: impl Into<ViewMut<'b>>) -> Result<Report> {
        let (input, output) = (input.into(), output.into());
        self.prepare(input, output.view())?.run_once(&[input], output)
    }

    /// Checks the request, and loads and allocates what it needs. Of the arrays, only their layouts count.
    pub fn prepare<'a, 'b>(&self, input: impl Into<View<'a>>, output: impl Into<View<'b>>) -> Result<Plan> {
        self.prepare_without_workspace(input, output)?.with_workspace()
    }

    /// As [`Self::prepare`], for a plan whose runs bring their own workspace: see [`Plan::run_with`].
    pub fn prepare_without_workspace<'a, 'b>(
        &self,
        input: impl Into<View<'a>>,
        output: impl Into<View<'b>>,
    ) -> Result<Plan> {
        let (input, output) = (input.into(), output.into());
        if self.is_simple(input.dtype(), output.dtype()) {
            return Plan::new(self.job(&input.layout, &output.layout)?, &[input], output);
        }
        Chain::from(self.clone()).prepare_without_workspace(&[input], output)
    }
}
