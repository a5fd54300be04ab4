use rustencil_builder::{Module, Rules};

fn main() {
    let rules =
        [("Hash", 1), ("Hash", 2), ("Hash", 3), ("Cube", 3), ("Wide", 1), ("Wide", 2), ("Local", 2), ("Rows", 2)];
    let rules = rules.into_iter().chain([("Functions", 1), ("Functions", 2), ("Divide", 2), ("Rows", 3), ("Signs", 3)]);
    let rules = rules
        .chain([1, 2, 3].into_iter().flat_map(|axes| [("TwoStages", axes), ("ThreeStages", axes), ("Skewed", axes)]));
    rules.fold(Rules::new("check-rules"), |rules, (path, axes)| rules.rule(path, axes)).build();
    Module::new("check-kernels").build();
}
