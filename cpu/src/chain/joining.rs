//! Joins two element-wise tasks into one launch, which saves writing the first one's result and reading it again.

use super::CheckedChain;
use super::tasks::Task;
use crate::plan::{Job, Limits, takes_next_operation};

/// The tasks are those of the whole chain, in its order.
pub(super) fn joined(chain: &CheckedChain, tasks: Vec<Task>, limits: &Limits) -> Vec<Task> {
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
    all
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
