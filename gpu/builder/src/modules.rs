//! Cuts rustc's PTX into one module per kernel.
//!
//! The driver compiles a whole module at its first use, so small ones start fast. Names that depend on the other
//! kernels or on the build are replaced, so a kernel's text changes only when its code does.

use crate::Error;
use regex_lite::Regex;
use std::collections::BTreeMap;

/// The comment through which a kernel adds directives to its own header.
const HEADER: &str = "// header:";

/// The name by which a kernel takes the address of its last parameter.
const ARGUMENTS: &str = "kernel_arguments";

/// A function, a variable or a declaration at the top level.
struct Item {
    name: String,
    text: String,
}

/// The lines that start every module, and the items.
fn parse(ptx: &str) -> (String, Vec<Item>) {
    let pattern = |pattern| Regex::new(pattern).expect("the patterns are constants");
    let name = pattern(r"^[^(\[=]*?(?:\.func\s*(?:\([^)]*\))?)?\s*([A-Za-z_$][\w$]*)\s*[(\[=;]");
    let numbered = pattern(r"(\$L__BB|__local_depot|callseq )\d+");
    let mut preamble = String::new();
    let mut items = Vec::new();
    let mut text = String::new();
    let mut in_body = false;
    for line in ptx.lines().filter(|line| !line.trim().is_empty()) {
        if line.trim_start().starts_with("//") && !line.contains(HEADER) {
            continue;
        }
        if [".version", ".target", ".address_size"].iter().any(|directive| line.starts_with(directive)) {
            preamble += &format!("{line}\n");
            continue;
        }
        text += &format!("{}\n", widened_sign_change(line.trim()).as_deref().unwrap_or(line.trim()));
        in_body = line == "{" || (in_body && line != "}");
        if !in_body && (line == "}" || line.ends_with(';')) {
            let name = name.captures(&text).map_or("", |found| found.get(1).map_or("", |name| name.as_str())).into();
            items.push(Item { name, text: hoist_header(&numbered.replace_all(&text, "$1")) });
            text.clear();
        }
    }
    (preamble, items)
}

/// NVIDIA's compiler takes the opposite of -32768 in 16 bits for 32768, where it should wrap. In 32 bits it is right.
fn widened_sign_change(line: &str) -> Option<String> {
    let (operation, operands) = line.split_once(".s16").filter(|found| ["neg", "abs"].contains(&found.0))?;
    let (result, value) = operands.trim().strip_suffix(';')?.split_once(", ")?;
    Some(format!(
        "{{ .reg .s32 wide; cvt.s32.s16 wide, {value}; {operation}.s32 wide, wide; cvt.u16.u32 {result}, wide; }}"
    ))
}

/// The module in one piece, and each kernel's name and module.
pub fn whole_and_split(ptx: &str) -> Result<(String, BTreeMap<String, String>), Error> {
    let (preamble, items) = parse(ptx);
    let kernels = items.iter().filter(|item| item.text.starts_with(".visible .entry"));
    let split = kernels.map(|kernel| Ok((kernel.name.clone(), preamble.clone() + &module(kernel, &items)?)));
    let split = split.collect::<Result<_, Error>>()?;
    Ok((items.iter().fold(preamble, |text, item| text + &item.text), split))
}

/// Each kernel's name and module.
pub fn split(ptx: &str) -> Result<BTreeMap<String, String>, Error> {
    whole_and_split(ptx).map(|(_, split)| split)
}

/// The size of the frame that a module's kernel has in local memory. Those of the functions that it calls do not count,
/// since the sine and cosine have one that only huge angles touch.
pub fn local_bytes(module: &str) -> Option<u32> {
    let (_, kernel) = module.split_once(".visible .entry")?;
    kernel.split_once("__local_depot[")?.1.split_once(']')?.0.parse().ok()
}

fn hoist_header(text: &str) -> String {
    match text.lines().find_map(|line| line.strip_prefix(HEADER)) {
        Some(directives) => text.replacen("\n{\n", &format!("\n{}\n{{\n", directives.trim()), 1),
        None => text.into(),
    }
}

/// A kernel, after the items that it needs.
fn module(kernel: &Item, items: &[Item]) -> Result<String, Error> {
    let helpers = || items.iter().filter(|item| !item.name.is_empty() && !item.text.starts_with(".visible .entry"));
    let mut needed = vec![kernel];
    let mut next = 0;
    while let Some(&user) = needed.get(next) {
        for item in helpers().filter(|item| user.text.contains(&item.name)) {
            if item.text.starts_with(".extern .func") {
                return Err(Error::Unresolved { kernel: kernel.name.clone(), symbol: item.name.clone() });
            }
            if !needed.iter().any(|known| std::ptr::eq(*known, item)) {
                needed.push(item);
            }
        }
        next += 1;
    }
    let used = helpers().filter(|item| needed.iter().any(|known| std::ptr::eq(*known, *item)));
    let mut text: String = used.chain([kernel]).map(|item| item.text.as_str()).collect();
    for (number, item) in needed.iter().enumerate().skip(1).filter(|(_, item)| !item.text.starts_with(".extern")) {
        text = text.replace(&item.name, &format!("item_{number}_"));
    }
    let last = kernel.text.lines().take_while(|&line| line != ")").filter(|line| line.starts_with(".param")).count();
    Ok(text.replace(ARGUMENTS, &format!("{}_param_{}", kernel.name, last.saturating_sub(1))))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".version 6.3\n.target sm_75\n.extern .shared .align 16 .b8 pool[];\n\
        .extern .func (.param .b64 r) __floattidf\n(\n.param .b64 p\n)\n;\n\
        .func (.param .b32 r) _Zhelper9(\n)\n{\n\tret;\n}\n\
        .visible .entry first(\n)\n{\n\t// header: .maxntid 64\n\tcall _Zhelper9;\n$L__BB7_2:\n}\n\
        .visible .entry second(\n)\n{\n\tmov.u32 %r1, pool;\n}\n";

    #[test]
    fn a_module_holds_only_what_its_kernel_needs() {
        let modules = split(PTX).unwrap();
        assert_eq!(modules.keys().collect::<Vec<_>>(), ["first", "second"]);
        let (first, second) = (&modules["first"], &modules["second"]);
        assert!(first.starts_with(".version 6.3\n.target sm_75\n.func (.param .b32 r) item_1_("), "{first}");
        assert!(first.contains(")\n.maxntid 64\n{") && first.contains("$L__BB_2:") && !first.contains("pool"));
        assert!(second.contains(".b8 pool[];") && !second.contains(".func"));
    }

    #[test]
    fn signs_change_in_32_bits() {
        let modules =
            split(&PTX.replace("mov.u32 %r1, pool;", "neg.s16 \t%rs2, %rs1;\n\tabs.s16 \t%rs3, %rs2;")).unwrap();
        let expected = "{ .reg .s32 wide; cvt.s32.s16 wide, %rs1; neg.s32 wide, wide; cvt.u16.u32 %rs2, wide; }\n\
            { .reg .s32 wide; cvt.s32.s16 wide, %rs2; abs.s32 wide, wide; cvt.u16.u32 %rs3, wide; }\n";
        assert!(modules["second"].contains(expected), "{modules:?}");
    }

    #[test]
    fn a_call_to_a_missing_function_is_refused() {
        let error = split(&PTX.replace("call _Zhelper9", "call __floattidf")).unwrap_err();
        assert_eq!(error.to_string(), "kernel first calls `__floattidf`, which does not exist on the GPU");
    }
}
