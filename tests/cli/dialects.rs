//! Seeded tables in every dialect. Each must give the numbers that it was made from, and come back as it was.

use crate::desk::{Desk, Dice};

#[derive(Debug)]
pub struct Table {
    delimiter: &'static str,
    comma: bool,
    ending: &'static str,
    encoding: &'static str,
    quotes: bool,
    headed: bool,
    /// Each line, and what the result adds to it.
    lines: Vec<(String, String)>,
    values: Vec<f64>,
}

impl Table {
    /// The last two of its four columns hold the values.
    pub fn random(dice: &mut Dice) -> Self {
        let mut table = Self {
            delimiter: dice.pick(&[",", ";", "\t", " ", "|"]),
            comma: dice.flip(),
            ending: dice.pick(&["\n", "\r\n", "\r"]),
            encoding: dice.pick(&["utf-8", "bom", "latin-1", "utf-16le", "utf-16be"]),
            quotes: dice.below(4) == 0,
            headed: dice.below(4) > 0,
            lines: Vec::new(),
            values: Vec::new(),
        };
        for _ in 0..dice.below(4) {
            let line = dice.pick(&["Station Zürich", "# exported, by hand; 5\" gauge", "", "Hourly readings, raw"]);
            table.lines.push((line.into(), String::new()));
        }
        if table.headed {
            table.push(
                &["day", "site", "°C", "rain"].map(String::from),
                &["°C_mul", "rain_mul"].map(String::from),
                dice,
            );
        }
        let rows = 4 + dice.below(30);
        for row in 0..rows {
            let mut cells = vec![
                format!("2026-01-{:02}", row + 1),
                dice.pick(&["north", "Süd", "a, b", "x;y", "say \"hi\"", "two\nlines"]).into(),
            ];
            let mut results = Vec::new();
            for _ in 0..2 {
                let missing = row > 1 && dice.below(6) == 0;
                let value = if missing { f64::NAN } else { (dice.below(80_000) as f64 - 40_000.0) / 4.0 + 0.0625 };
                let words = ["", "NA", "n/a", "#N/A", "NaN", "null", "None", "-", "?"];
                let word = dice.pick(&words[usize::from(table.delimiter == " ")..]);
                let spelt = dice.pick(&[&format!("{value}"), &format!("{value:+.6}"), &format!("{value:E}")]).clone();
                cells.push(if missing { word.into() } else { table.marked(spelt) });
                results.push(if !missing {
                    table.marked(format!("{:?}", value * 2.0))
                } else if table.delimiter == " " {
                    "nan".into()
                } else {
                    String::new()
                });
                table.values.push(value * 2.0);
            }
            table.push(&cells, &results, dice);
            match dice.below(12) {
                _ if row + 1 == rows => {}
                0 => table.lines.push((dice.pick(&["", "  ", "# restarted"]).into(), String::new())),
                1 if table.delimiter != " " => table.lines.push((table.delimiter.repeat(3), table.delimiter.repeat(2))),
                _ => {}
            }
        }
        table
    }

    fn marked(&self, number: String) -> String {
        if self.comma { number.replace('.', ",") } else { number }
    }

    fn push(&mut self, cells: &[String], results: &[String], dice: &mut Dice) {
        let quote =
            |cell: &String, always: bool| match always || cell.contains(self.delimiter) || cell.contains(['"', '\n']) {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => cell.clone(),
            };
        let gap = if self.delimiter == " " { " ".repeat(1 + dice.below(3)) } else { self.delimiter.into() };
        let line = cells.iter().map(|cell| quote(cell, self.quotes)).collect::<Vec<_>>().join(&gap);
        self.lines.push((line, results.iter().map(|cell| self.delimiter.to_owned() + &quote(cell, false)).collect()));
    }

    pub fn file(&self, with_results: bool) -> Vec<u8> {
        let line = |(line, added): &(String, String)| {
            [&**line, if with_results { &**added } else { "" }, self.ending].concat()
        };
        let text: String = self.lines.iter().map(line).collect();
        let units = || [0xfeff].into_iter().chain(text.encode_utf16());
        match self.encoding {
            "bom" => ("\u{feff}".to_owned() + &text).into(),
            "latin-1" => text.chars().map(|letter| letter as u8).collect(),
            "utf-16le" => units().flat_map(u16::to_le_bytes).collect(),
            "utf-16be" => units().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }
}

#[test]
fn random_tables_give_their_numbers_and_come_back_whole() {
    let (desk, mut dice) = (Desk::new(&[]), Dice::new(5));
    for _ in 0..400 {
        let table = Table::random(&mut dice);
        desk.write("in.csv", &table.file(false));
        let columns = if table.headed && dice.flip() { "°C --column rain" } else { "3,4" };
        for output in ["out.npy", "out.csv"] {
            let (code, _, err) = desk.run(&format!("mul in.csv --with 2 --column {columns} -o {output}"));
            assert_eq!(code, 0, "{err}{columns} {table:?}");
        }
        assert_eq!(format!("{:?}", desk.floats("out.npy")), format!("{:?}", table.values), "{columns} {table:?}");
        assert!(
            desk.read("out.csv") == table.file(true),
            "{:?}\n{table:?}",
            String::from_utf8_lossy(&desk.read("out.csv"))
        );
    }
}
