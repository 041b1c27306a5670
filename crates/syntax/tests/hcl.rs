//! HCL2, text in and text out. Each expected value is what Nomad 1.11.3 gives.

use sandtable_syntax::Source;
use sandtable_syntax::hcl::{self, Allowed, Evaluator, edit};

/// The value of the attribute `a` as HCL, or the line and summary of the error.
fn read(file: &str) -> String {
    let source = Source::new("f", file);
    let evaluate = |body: std::sync::Arc<hcl::Body>| {
        Evaluator::new(&source, Allowed::RunTimeNames).evaluate(&body.attribute("a").unwrap().expr)
    };
    match hcl::parse(&source).and_then(evaluate) {
        Ok(value) => value.to_hcl().replace("$${", "${"),
        Err(error) => format!("{}: {}", error.line().unwrap_or(0), error.message.split(';').next().unwrap()),
    }
}

/// Each line is an expression, `-->` and its value.
#[track_caller]
fn check(table: &str) {
    for line in table.trim().lines() {
        let (expression, expected) = line.split_once("-->").unwrap();
        assert_eq!(read(&format!("a = {expression}")), expected.trim(), "{expression}");
    }
}

#[test]
fn numbers_are_exact_far_past_a_double() {
    check(
        r#"
        0.1 + 0.2                       --> 0.3
        4294967296 * 4294967296         --> 18446744073709551616
        [007, 1e21, 1e-7, 10 / 4]       --> [7, 1000000000000000000000, 0.0000001, 2.5]
        [5 % 0, 7 % -3, -7 % 3, 7.5 % 2] --> [5, 1, -1, 1.5]
        strlen("${1 / 3}x") > 150       --> true
        "a${1 / 0}"                     --> "a+Inf"
        0 / 0                           --> 1: Operation failed
        1.2.3                           --> 1: Invalid number literal
    "#,
    );
}

#[test]
fn operands_and_results_are_converted() {
    check(
        r#"
        ["1" + 1, "true" && true, "1" == 1, 1 + 2 * 3 < 8] --> [2, true, false, true]
        [true ? 1 : "a", true ? [1] : ["a", "b"], true ? 1 : [][0]] --> ["1", ["1"], 1]
        true ? 1 : true                 --> 1: Inconsistent conditional result types
        false && [][0]                  --> 1: Invalid index
        { b = 1, a = 2, b = 3 }         --> {"a" = 2, "b" = 3}
        { for k, v in { a = 1, b = 1 } : v => k... } --> {"1" = ["a", "b"]}
        [[{ p = [1, 2] }][*].p[0], [{ p = [1, 2] }].*.p[0], null[*]] --> [[1], [1, 2], []]
        "a${null}"                      --> 1: Invalid template interpolation value
    "#,
    );
}

#[test]
fn unknown_names_are_left_for_run_time() {
    check(
        r#"
        [attr.kernel.name, "${meta["a.b"]}", "a${ node.class }"] --> ["${attr.kernel.name}", "${meta[\"a.b\"]}", "a${ node.class }"]
        [upper(node.class), try(meta.x, "d")] --> ["${NODE.CLASS}", "${meta.x}"]
        { "x${a}" = 1, "y${a}" = 2 }    --> {"x${a}" = 1, "y${a}" = 2}
        "{${a}}"                        --> "{${a}}}"
        "${ a }} x"                     --> "${ a  }}} x"
        meta[1 + 1]                     --> 1: Invalid index
    "#,
    );
}

#[test]
fn heredocs_keep_their_text() {
    assert_eq!(read("a = <<-E\nsource ${X}\n  y\n  E\n"), r#""source ${X}\n  y\n""#);
    assert_eq!(read("a = <<-E\n    x\n  \n      \\y\n  E\n"), r#""x\n  \n  \\y\n""#);
    assert_eq!(read("a = <<E\r\nE=1\r\nE\r\n"), r#""E=1\r\n""#);
    assert_eq!(read("a = <<E\n%{ for i, v in [7, 8] ~}\n${i}=${v}\n%{ endfor ~}\nE\n"), r#""0=7\n1=8\n""#);
    assert_eq!(read(r#"a = "%{if 1 > 2}x%{else}y\n%{endif} ${~ 1} e\u0301""#), "\"y\\n1 \u{e9}\"");
}

#[test]
fn functions_of_text() {
    check(
        r#"
        [upper("éßǆ𐐨a"), lower("ÉİAΣ𐐀"), title("élan")] --> ["ÉßǄ𐐀A", "éiaσ𐐨", "Élan"]
        [chomp("a\r\n"), indent(2, "a\nb"), join(",", ["a"], [1]), title("a b-c_d")] --> ["a", "a\n  b", "a,1", "A B-C_d"]
        [substr("héllo", 1, 3), substr("hello", -3, -1), reverse("abc"), strlen("🇩🇪é")] --> ["éll", "llo", "cba", 2]
        [regex_replace("a1b22", "(\\d+)", "<$1>"), split("", "ab"), trim("xax", "x")] --> ["a<1>b<22>", ["a", "b"], "a"]
        format("%5s|%-3s|%05d|%x|%8.3f|%e|%v|%[1]q", "a", "b", -3, 255, 3.14159, 1234.5, [1]) --> "    a|b  |-0003|ff|   3.142|1.234500e+03|[1]|\"a\""
        formatlist("%s:%d", ["a", "b"], 80) --> ["a:80", "b:80"]
        formatdate("EEE, DD MMM YYYY HH:mm aa ZZZ", timeadd("2024-02-28T12:00:00Z", "37h30m")) --> "Fri, 01 Mar 2024 01:30 am UTC"
        toset([])                       --> 1: Call to unknown function
        upper()                         --> 1: Not enough function arguments
        file("a")                       --> 1: Error in function call
    "#,
    );
}

#[test]
fn functions_of_collections_and_numbers() {
    check(
        r#"
        [index([7, 8], 1), element([7, 8], 3), coalesce(null, "", 1), lookup({ a = 1 }, "b", 2)] --> [8, 8, "", 2]
        [chunklist([1, 2, 3], 2), distinct([1, "1"]), flatten([[1, [2]]]), sort([10, 9])] --> [[[1, 2], [3]], ["1"], [1, 2], ["10", "9"]]
        [range(3, 0), setproduct([1, 2], ["a"]), setintersection([1, 2], [2])] --> [[3, 2, 1], [[1, "a"], [2, "a"]], [2]]
        [merge([{ a = 1 }, { a = 2 }]...), zipmap(["k"], [1]), convert([3, 10, 3], set(number))] --> [{"a" = 2}, {"k" = 1}, [3, 10]]
        [can(length("a")), can(length({})), can(range(1025))] --> [false, false, false]
        [ceil(-1.5), floor(-1.5), pow(2, 10), max(1, "2"), parseint("-ff", 16)] --> [-1, -2, 1024, 2, -255]
        [cidrhost("10.0.0.5/24", -1), cidrnetmask("10.0.0.0/12"), cidrsubnet("fd00::/48", 16, 2)] --> ["10.0.0.255", "255.240.0.0", "fd00:0:0:2::/64"]
        cidrsubnets("10.0.0.0/16", 4, 8, 4) --> ["10.0.0.0/20", "10.0.16.0/24", "10.0.32.0/20"]
    "#,
    );
}

#[test]
fn functions_of_encodings() {
    check(
        r#"
        [base64encode("hi"), urlencode("a b/"), md5("a")] --> ["aGk=", "a+b%2F", "0cc175b9c0f1b6a831c399e269772661"]
        formatdate("M/D/YY h:m:s H AA ZZZZ Z", "2005-01-02T00:04:05.123456789123-02:30") --> "1/2/05 0:4:5 12 AM -0230 -02:30"
        timeadd("2024-01-01T00:00:00.5+01:00", "-1.25s") --> "2023-12-31T23:59:59+01:00"
        [can(timeadd("2023-02-29T00:00:00Z", "1s")), can(timeadd("2023-02-01 00:00:00Z", "1s"))] --> [false, false]
        [can(csvdecode("a\nx\"y")), can(csvdecode("a\n\"x\"y")), can(csvdecode("a\n\n\"x\"\n"))] --> [false, false, true]
        uuidv5("dns", "example.com")    --> "cfbff0d1-9375-5685-968c-48ce8b15ae17"
        [jsonencode({ b = "<", a = null }), jsondecode("[1e2]")] --> ["{\"a\":null,\"b\":\"\\u003c\"}", [100]]
        csvdecode("a,b\n\"x,\"\"y\",2\n") --> [{"a" = "x,\"y", "b" = "2"}]
        yamlencode({ b = ["x", { c = 1 }], a = "l\nm\n" }) --> "\"a\": |\n  l\n  m\n\"b\":\n- \"x\"\n- \"c\": 1\n"
        yamldecode("a: &x [1, yes, 'no']\nb: *x") --> {"a" = [1, true, "no"], "b" = [1, true, "no"]}
    "#,
    );
}

#[test]
fn syntax_errors_have_nomads_words_and_line() {
    for (file, expected) in [
        ("x {\n  y {\n  }\n", "1: Unclosed configuration block"),
        ("a = [\n  1\n  2\n]", "3: Missing item separator"),
        ("a = 1\na = 2", "2: Attribute redefined"),
        ("x {\n  \"a.b\" = 1\n}", "2: Invalid argument name"),
        ("a = 1,\nb = 2", "1: Unexpected comma after argument"),
        ("x { a = 1 b = 2 }", "1: Invalid single-argument block definition"),
        ("a = \"x\ny\"", "1: Invalid multi-line string"),
        ("a = \"\\d\"", "1: Invalid escape sequence"),
        ("a = <<E\n\n${PORT:-80}\nE\n", "3: Extra characters after interpolation expression"),
        ("a = \"${b),(c}\"", "1: Extra characters after interpolation expression"),
        ("a = \"%{if true}\"", "1: Unexpected end of template"),
        ("a = “x”", "1: Invalid character"),
        ("# note\ra = 1\r", "0: Invalid line endings"),
    ] {
        assert_eq!(read(file), expected, "{file}");
    }
}

#[test]
fn pasted_text_reads_as_the_clean_text_and_draws_a_warning() {
    let pasted = "\u{feff}```hcl\r\n\ta\u{a0}= \"x\u{a0}\"\r\n```";
    assert_eq!(read(pasted), "\"x\u{a0}\"");
    let warnings = hcl::paste_warnings(&Source::new("f", pasted));
    assert_eq!(warnings.iter().map(|warning| warning.line().unwrap()).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let keys: String = (0..5001).map(|index| format!("k{index} = 1\n")).collect();
    let doubled = |pair: &str| (0..40).fold("[\"ab\"]".to_owned(), |inner, _| format!("[for x in {inner} : {pair}]"));
    for (expression, expected) in [
        ("[".repeat(65), "1: Nesting too deep"),
        (format!("\"{}\"", "%{if true}".repeat(65)), "1: Nesting too deep"),
        (format!("1{}", "+1".repeat(129)), "1: Chain too long"),
        (format!("a{}", ".b".repeat(129)), "1: Chain too long"),
        (format!("{{{keys}}}"), "1: Object too large"),
        (format!("try({}, 1)", doubled("[x, x]")), "1: Too many values"),
        (doubled("\"${x}${x}\""), "1: Too much text"),
        ("setproduct(range(1000), range(1000), range(1000))".to_owned(), "1: Too many values"),
        ("format(\"%999999999s\", 1)".to_owned(), "1: Too much text"),
        (format!("regex_replace(\"{}\", \"a\", \"\")", "a".repeat(100_000)), "1: Too many values"),
        (" ".repeat(4 << 20), "0: File too large"),
    ] {
        assert_eq!(read(&format!("a = {expression}")), expected);
    }
}

#[test]
fn a_wide_object_reads_as_a_narrow_one_does() {
    let keys = |count, end: &str| (0..count).map(|n| format!("k{n} = {n}{end}")).collect::<String>();
    for count in [63, 64, 65, 128, 129, 5000] {
        for end in [",", "\n", ", # note\n\n"] {
            let object = keys(count, end);
            assert_eq!(
                read(&format!("a = [for o in [{{{object}}}]: [length(keys(o)), o.k0, o.k{}]][0]", count - 1)),
                format!("[{count}, 0, {}]", count - 1)
            );
        }
    }
    let wide = keys(200, "\n");
    assert_eq!(read(&format!("a = {{\n{wide}k3 = \"last\"}}.k3")), "\"last\"");
    assert_eq!(read(&format!("a = {{\n{wide}\"#1\" = {{\n{wide}}}\n}}[\"#1\"].k199")), "199");
    assert_eq!(read(&format!("a = {{\n{wide}b = [][0]\n}}")), "202: Invalid index");
    assert_eq!(read(&format!("a = {{\n{wide}b 1\n}}")), read(&format!("a = {{{}b 1\n}}", "\n".repeat(201))));
    let deepest = format!("{}1{}", "(".repeat(63), ")".repeat(63));
    assert_eq!(read(&format!("a = {{\n{wide}b = {deepest}\n}}.b")), "1");
}

#[test]
fn columns_count_characters_however_long_the_line() {
    let source = Source::new("f", &format!("é\n{}x", "aé🦀".repeat(300)));
    let end = source.text().len();
    let location = source.locate((end - 1..end).into());
    assert_eq!((location.line, location.column, location.end_column), (2, 901, 902));
}

#[test]
fn formatting_indents_spaces_and_aligns() {
    let messy =
        "job \"a\"{\nx=[1,-2 ,f( 3 )] # one\nlonger={a=\"${ b }\"} # two\n\n\tt=<<E\n keep\nE\nm={\nk=!true\n}\n}\n";
    let tidy = "job \"a\" {\n  x      = [1, -2, f(3)]  # one\n  longer = { a = \"${b}\" } # two\n\n  t = <<E\n keep\nE\n  m = {\n    k = !true\n  }\n}\n";
    assert_eq!(hcl::format(&Source::new("f", messy)).unwrap(), tidy);
    assert_eq!(hcl::format(&Source::new("f", tidy)).unwrap(), tidy);
    assert_eq!(hcl::format(&Source::new("f", "a=1 \nb=2 ")).unwrap(), "a = 1\nb = 2 ");
}

#[test]
fn edits_keep_the_layout_around_them() {
    let text = "m \"a\" {\r\n\tx = 1 # why\r\n}\r\nm \"b\" { y = 2 }\r\n";
    let file = hcl::parse(&Source::new("f", text)).unwrap();
    let [a, b] = [&file.blocks[0].body, &file.blocks[1].body];
    assert_eq!(edit::set_attribute(text, a, "x", "5"), text.replace("x = 1", "x = 5"));
    assert_eq!(edit::set_attribute(text, a, "z", "5"), text.replace("why\r\n", "why\r\n\tz = 5\r\n"));
    assert_eq!(edit::set_attribute(text, b, "z", "5"), text.replace("{ y = 2 }", "{\r\n  y = 2\r\n  z = 5\r\n}"));
    assert_eq!(edit::set_attribute(text, &file, "seed", "5"), format!("seed = 5\r\n{text}"));
    assert_eq!(edit::remove(text, file.blocks[1].span), "m \"a\" {\r\n\tx = 1 # why\r\n}\r\n");
    assert_eq!(read(&format!("a = {}", hcl::quote("\"%{x}\n"))), r#""\"%%{x}\n""#);
}
