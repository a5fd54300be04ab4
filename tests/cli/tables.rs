//! Tables, one habit at a time.

use crate::Desk;

#[test]
fn a_table_comes_back_unchanged_with_one_more_column() {
    let log = "\u{feff}day,\"level, m\",t\r\n001,\"a\r\nb\",1.50\r\n\r\n002,,\r\n003,x, 4.5e0\r\n\r\n";
    let desk = Desk::new(&[("log.csv", log.as_bytes())]);
    desk.ok("--column t mean log.csv --size 3 --mode shrink --nan omit --min-count 2 -o out.csv");
    let expected = "\u{feff}day,\"level, m\",t,t_mean\r\n001,\"a\r\nb\",1.50,\r\n\r\n002,,,3.0\r\n003,x, 4.5e0,\r\n";
    assert_eq!(String::from_utf8(desk.read("out.csv")).unwrap(), expected);
}

#[test]
fn a_single_column_needs_no_name_and_its_blank_lines_are_missing_values() {
    let desk = Desk::new(&[("named.csv", b"x\n1\n\n3\n\n\n"), ("bare.csv", b"1\r\n\r\n3")]);
    assert_eq!(desk.ok("mean named.csv --size 3 --nan omit"), "x,x_mean\n1,1.0\n,2.0\n3,3.0\n");
    assert_eq!(desk.ok("mul bare.csv --with -2"), "1,-2.0\r\n,\r\n3,-6.0\r\n");
    assert!(desk.run("mul bare.csv --with 2").2.contains("the first line is read as data"));
}

#[test]
fn a_valid_window_keeps_its_results_beside_their_rows() {
    let desk = Desk::new(&[("x.csv", b"x\n1\n2\n4\n8\n")]);
    assert_eq!(desk.ok("correlate x.csv --weights -1,0,1 --mode valid"), "x,x_correlate\n1,\n2,3.0\n4,6.0\n8,\n");
    assert_eq!(desk.ok("sum x.csv --size 3 --mode valid --align trailing --dtype u8"), "x,x_sum\n1,\n2,\n4,7\n8,14\n");
    assert_eq!(desk.ok("sum x.csv --size 9 --mode valid"), "x,x_sum\n1,\n2,\n4,\n8,\n");
}

#[test]
fn bad_tables_name_the_file_the_line_and_the_column() {
    let desk = Desk::new(&[
        ("word.csv", b"a,b\r\n1,2\r\n\r\n3,oops\r\n"),
        ("short.csv", b"a,b\n1,2\n3\n"),
        ("quote.csv", b"b,a\n1,\"x\n2,y\n3,z\n"),
        ("inch.csv", b"b,a,c\n1,5\" pipe,\"y\n3,z,q\n"),
        ("twice.csv", b"b,b\n1,2\n"),
        ("empty.csv", b""),
        ("binary.csv", b"\x01\x02\0\0"),
    ]);
    let causes = [
        ("word", "word.csv: line 4, column \"b\": \"oops\" is not a number"),
        ("short", "short.csv: line 3 has 1 fields, and the table has 2 columns"),
        ("quote", "quote.csv: line 2: a quote is never closed"),
        ("inch", "inch.csv: line 2: a quote is never closed"),
        ("twice", "more than one column"),
        ("empty", "the file is empty"),
        ("binary", "holds zero bytes"),
        ("absent", "absent.csv: "),
    ];
    causes.iter().for_each(|(name, cause)| desk.fails(&format!("mean {name}.csv --column b --size 3"), 1, cause));
    desk.fails("mean word.csv --size 3", 1, "[\"a\", \"b\"]; choose one with --column");
    desk.fails("mean word.csv --size 3 --column c", 1, "there is no column \"c\"");
}

/// What `mul --with 2` makes of a file.
#[track_caller]
fn doubled(text: &str, options: &str) -> String {
    Desk::new(&[("t.csv", text.as_bytes())]).ok(&format!("mul t.csv --with 2 {options}"))
}

#[test]
fn ordinary_files_are_read_and_keep_their_dialect() {
    for (text, options, expected) in [
        ("t;v\n1;1,25\n2;\n", "--column v", "t;v;v_mul\n1;1,25;2,5\n2;;\n"),
        ("sep=;\nt;v\na,b;1\n", "--column v", "sep=;\nt;v;v_mul\na,b;1;2.0\n"),
        ("t,v\n1,\"1,25\"\n", "--column v", "t,v,v_mul\n1,\"1,25\",\"2,5\"\n"),
        ("v\n1,25\n3\n", "", "v;v_mul\n1,25;2,5\n3;6,0\n"),
        ("1,05\n3,5\n", "", "1,05;2,1\n3,5;7,0\n"),
        ("t;v\n1;1.234,5\n2;2.000\n", "--column v", "t;v;v_mul\n1;1.234,5;2469,0\n2;2.000;4000,0\n"),
        ("t;v\n1;1\u{a0}234,5\n2;−1\n", "--column v", "t;v;v_mul\n1;1\u{a0}234,5;2469,0\n2;−1;-2,0\n"),
        ("  t   v\n  1  1.5D+01\n  2  NA\n", "--column v", "  t   v v_mul\n  1  1.5D+01 30.0\n  2  NA nan\n"),
        ("# t v\n1 2\n# pause, 5\" off\n3 4\n", "--column v", "# t v v_mul\n1 2 4.0\n# pause, 5\" off\n3 4 8.0\n"),
        ("Log\nRate,100\n\nt,v\ns,°C\n1,2\n", "--column v", "Log\nRate,100\n\nt,v,v_mul\ns,°C,°C\n1,2,4.0\n"),
        ("Log,\n,\nt,v\n1,2\n,\n3,4\n,\n", "--column 2", "Log,\n,\nt,v,v_mul\n1,2,4.0\n,,\n3,4,8.0\n"),
        ("t,v\n1,2,\n3,4,\n", "--column v", "t,v,,v_mul\n1,2,,4.0\n3,4,,8.0\n"),
        ("v\r\r\n1\r\r\n2\r\r\n\x1a", "", "v,v_mul\r\r\n1,2.0\r\r\n2,4.0\r\r\n"),
        ("a,1\nb,2\n", "--column 2", "a,1,2.0\nb,2,4.0\n"),
        ("land,2020,2021\nx,1,2\n", "--column 2021", "land,2020,2021,2021_mul\nx,1,2,4.0\n"),
        ("t,Na\n1,2\n", "--column Na", "t,Na,Na_mul\n1,2,4.0\n"),
        ("v,t\n#N/A,a\n1,b\n", "--column v", "v,t,v_mul\n#N/A,a,\n1,b,2.0\n"),
        ("a,b,c\n1,2,3\n", "--column c,1", "a,b,c,c_mul,a_mul\n1,2,3,6.0,2.0\n"),
        ("v,v_mul\n1,2", "--column v", "v,v_mul,v_mul_2\n1,2,2.0\n"),
        ("v\n-999\n1\n", "--nodata -999", "v,v_mul\n-999,\n1,2.0\n"),
        ("t,V\na,1\nTotal,1\n", "--column v", "t,V,V_mul\na,1,2.0\nTotal,1,\n"),
        ("t,v\nsum,1\nsum,2\n", "--column v", "t,v,v_mul\nsum,1,2.0\nsum,2,4.0\n"),
        ("t,v\n,-\na,2\n", "--column v", "t,v,v_mul\n,-,'-\na,2,4.0\n"),
        ("t,v\na,1\nTotal,1\nMean:,1\n", "--column v", "t,v,v_mul\na,1,2.0\nTotal,1,\nMean:,1,\n"),
        ("Pixels\n100 200\n110 210\n", "", "Pixels\n200.0 400.0\n220.0 420.0\n"),
        ("Title\n100,200,150\n", "", "Title\n200.0,400.0,300.0\n"),
        ("Run 1\n0,500\n1,501\n", "--column 2", "Run 1\n0,500,1000.0\n1,501,1002.0\n"),
        ("Run 1\nt v\n1 501\n", "--column 1 --header 2", "Run 1\nt v t_mul\n1 501 2.0\n"),
        ("Rate,10\nt,v\n1,2\n2,3\n", "--column v", "Rate,10\nt,v,v_mul\n1,2,4.0\n2,3,6.0\n"),
        ("t,v\nJan 1,NA\nJan 2,1.5\n", "--column 2", "t,v,v_mul\nJan 1,NA,\nJan 2,1.5,3.0\n"),
        ("\"a\" \"b\"\n\"1\" 1.5 10\n", "--column a", "\"a\" \"b\" a_mul\n\"1\" 1.5 10 3.0\n"),
        ("t,v", "--column v", "t,v,v_mul\n"),
        ("# grid\n1;2,5\n3;\n", "", "# grid\n2,0;5,0\n6,0;nan\n"),
    ] {
        assert_eq!(doubled(text, options), expected, "{text:?}");
    }
}

#[test]
fn an_ambiguous_file_names_the_flag_that_settles_it() {
    for (text, options, flag, expected) in [
        ("1,5\n2,25\n", "", "--decimal comma", "1,5;3,0\n2,25;4,5\n"),
        ("1,5\n2,25\n", "", "--delimiter comma", "2.0,10.0\n4.0,50.0\n"),
        ("t,v\na,\"1,234\"\n", "--column v", "--decimal point", "t,v,v_mul\na,\"1,234\",2468.0\n"),
        ("t;v\n0,5;1.234\n", "--column v", "--decimal comma", "t;v;v_mul\n0,5;1.234;2468,0\n"),
        ("a;b\n1,5;1.125\n", "--column a,b", "--decimal comma", "a;b;a_mul;b_mul\n1,5;1.125;3,0;2250,0\n"),
        ("0,1\n1.5,2\n", "--column 1", "--header 1", "0,1,1_mul\n1.5,2,4.0\n"),
        ("Rate,100\nt,v\nx,2\n", "--column 2", "--header 2", "Rate,100\nt,v,v_mul\nx,2,4.0\n"),
    ] {
        Desk::new(&[("t.csv", text.as_bytes())]).fails(&format!("mul t.csv --with 2 {options}"), 1, flag);
        assert_eq!(doubled(text, &format!("{options} {flag}")), expected, "{text:?}");
    }
    let desk = Desk::new(&[("t.csv", b"t,temperature\n1,2,5\n2,3,5\n"), ("u.csv", b"t,temperature\n1,2\n")]);
    desk.fails("mean t.csv --size 3 --column temperature", 1, "has 2 fields, and the rows have 3");
    desk.fails("mean u.csv --size 3 --column Temprature", 1, "did you mean \"temperature\"");
}

#[test]
fn a_guess_that_could_be_wrong_is_a_note() {
    for (text, flag) in [
        ("v\n1,5\n2,25\n", "--delimiter comma"),
        ("v\tt\n1,234\ta\n", "--decimal point"),
        ("v\tt\n1.234\ta\n9\tb\n", "--decimal comma"),
    ] {
        let (code, _, err) = Desk::new(&[("t.csv", text.as_bytes())]).run("mul t.csv --with 2 --column 1");
        assert!(code == 0 && err.contains(flag), "{text:?}: {err}");
    }
}

#[test]
fn empty_rows_are_skipped_unless_they_can_only_be_missing_values() {
    let desk = Desk::new(&[("log.csv", b"t,v\n1,1\n,\n3,2\n"), ("own.csv", b"v,v_max\n1,1\n,\n2,2\n")]);
    let sums = |words: &str| {
        desk.ok(&format!("sum {words} --column v --size 3 --mode shrink --nan omit -o sums.npy"));
        desk.floats("sums.npy")
    };
    assert_eq!(sums("log.csv"), [3.0, 3.0]);
    assert_eq!(sums("log.csv --empty-rows missing"), [1.0, 3.0, 2.0]);
    assert_eq!(sums("own.csv"), [1.0, 3.0, 2.0]);
    assert!(desk.run("max log.csv --column v --size 1").2.contains("such as line 3 are skipped; --empty-rows missing"));
}

#[test]
fn added_text_cannot_start_a_formula() {
    assert_eq!(doubled("=A1,@b\n1,2\n", "--column 1,2"), "=A1,@b,'=A1_mul,'@b_mul\n1,2,2.0,4.0\n");
    assert_eq!(doubled("t,a;=B\n1,2\n", "--column 2"), "t,a;=B,\"a;=B_mul\"\n1,2,4.0\n");
    let desk = Desk::new(&[("t.csv", b"-a,+b\n1,2\n")]);
    assert_eq!(desk.ok("peaks t.csv --column 1,2 --size 3"), "row,column,value\n0,'-a,1.0\n0,'+b,2.0\n");
}

#[test]
fn a_long_table_is_whole_across_its_blocks() {
    // Quoted line breaks lie on the blocks' edges, and the decimal mark shows only in the last row.
    let rows = 150_000;
    let text = |row: &dyn Fn(usize) -> String| (0..rows).map(row).collect::<String>();
    let input = format!("note;v\r\n{}end;0,5\r\n", text(&|i| format!("\"a\r\nb;\";{i}\r\n")));
    let desk = Desk::new(&[("t.csv", input.as_bytes()), ("bad.csv", (input.clone() + "x;y\r\n").as_bytes())]);
    desk.ok("max t.csv --column v --size 3 --mode valid -o t.csv");
    let maximum = |i: usize| if i == 0 { String::new() } else { format!("{},0", (i + 1).min(rows - 1)) };
    let expected = text(&|i| format!("\"a\r\nb;\";{i};{}\r\n", maximum(i)));
    assert!(desk.text("t.csv") == format!("note;v;v_max\r\n{expected}end;0,5;\r\n"));
    desk.fails("max bad.csv --column v --size 3", 1, &format!("line {}, column \"v\"", 2 * rows + 3));
}

#[test]
fn weights_may_be_a_table_of_any_dialect() {
    let desk = Desk::new(&[("grid.txt", b"1 2\n3 4\n"), ("w.csv", b"0,5;0\r\n0;0,25\r\n")]);
    assert_eq!(desk.ok("correlate grid.txt --weights w.csv --mode valid"), "1.5\n");
}
