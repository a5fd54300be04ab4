//! Joins two element-wise tasks into one launch, which saves writing the first one's result and reading it again.

use super::CheckedChain;
use super::tasks::{Task, Tasks};
use crate::place::{ARRAY_ALIGNMENT, Base};
use crate::plan::{Job, Limits, takes_next_operation};

/// The tasks are those of the whole chain, in its order.
pub(super) fn joined(chain: &CheckedChain, Tasks { buffers, tasks, bytes }: Tasks, limits: &Limits) -> Tasks {
    let mut reads = vec![0; chain.nodes.len()];
    chain.nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| reads[input] += 1);
    let mut all = Vec::<Task>::new();
    for task in tasks {
        let earlier = all.last().filter(|earlier| reads[earlier.node] == 1);
        match earlier.and_then(|earlier| pair(earlier, &task, &chain.nodes[task.node].inputs, limits)) {
            Some(both) => *all.last_mut().expect("it is the first of the pair") = both,
            None => all.push(task),
        }
    }
    // A result that is no longer stored may have been alone at the end of the workspace.
    let stored = all.iter().map(|task| task.output).filter(|place| place.base == Base::Workspace);
    let ends = stored.map(|place| (place.offset_bytes as usize).saturating_add(place.layout.bytes()));
    let bytes = ends.max().unwrap_or(0).min(bytes).next_multiple_of(ARRAY_ALIGNMENT).min(bytes);
    Tasks { buffers, tasks: all, bytes }
}

/// `operands` are the nodes that the second task reads.
fn pair(first: &Task, second: &Task, operands: &[usize], limits: &Limits) -> Option<Task> {
    let (Job::Cells(job), Job::Cells(next)) = (&first.job, &second.job) else { return None };
    let operand = operands.iter().position(|&node| node == first.node)?;
    // The output may have taken the memory of the first task's input. In the same layout, that is only work in place.
    let is_alike = first.inputs.iter().chain(&second.inputs).all(|input| input.layout == second.output.layout);
    let job = job.joined(next, operand).filter(|job| is_alike && takes_next_operation(job, limits))?;
    let inputs = first.inputs.iter().chain(second.inputs.get(1 - operand)).copied().collect();
    Some(Task { node: second.node, job: Job::Cells(job), inputs, output: second.output })
}
