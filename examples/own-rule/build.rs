fn main() {
    let rules = rustencil_builder::Rules::new("example-rules");
    rules.rule("Life", 2).rule("GrayScott", 2).rule("PeronaMalik", 2).rule("Heat", 2).build();
}
