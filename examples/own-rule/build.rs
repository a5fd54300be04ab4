fn main() {
    let rules = rustencil_builder::Rules::new("example-rules");
    let on_images = rules.rule("Life", 2).rule("GrayScott", 2).rule("PeronaMalik", 2).rule("Heat", 2);
    on_images.rule("Channel", 3).rule("Maxwell", 3).rule("Elastic", 3).build();
}
