//! Writes the source of a unit in C or C++.

use super::{PLUGIN, UNITS};
use crate::statements::{self, FUNCTIONS};
use crate::subject::{PlacedPart, Subject, TESTS};

/// It declares the little that parts need of the C library, since reading headers would be most of each compilation.
pub const PRELUDE: &str = r#"#ifdef __cplusplus
#define C_NAME extern "C"
#else
#define C_NAME extern
#endif
C_NAME int printf(const char *, ...);
C_NAME int fflush(void *);
"#;

pub fn unit(subject: &Subject, unit: usize) -> String {
    let mut source = format!("#include \"prelude.h\"\nint anchor{unit};\n");
    for placed in &subject.parts {
        for (name, own) in [("a", placed.units[0]), ("b", placed.units[1])] {
            if let Some(text) = placed.part.sections().get(name).filter(|_| own == unit) {
                source += &text.replace("void run(", &format!("C_NAME void run_{}(", placed.part.name));
            }
        }
    }
    source.extend((0..FUNCTIONS).map(|index| format!("unsigned f{index}(unsigned x);\n")));
    for index in (0..FUNCTIONS).filter(|&index| subject.unit_of_function(index) == unit) {
        let body = statements::render(&subject.functions[index], subject.language);
        source += &format!("unsigned f{index}(unsigned x) {{\n{body}return x;\n}}\n");
    }
    if unit == 0 {
        source += &main(subject);
    }
    subject.with_comments(unit, &source)
}

fn main(subject: &Subject) -> String {
    let mut source =
        String::from("C_NAME void *dlopen(const char *, int);\nC_NAME void *dlsym(void *, const char *);\n");
    // These make the linker take each unit from its archive.
    source.extend((1..UNITS).map(|unit| format!("extern int anchor{unit}; int *keep{unit} = &anchor{unit};\n")));
    source.extend(subject.parts.iter().map(|placed| format!("C_NAME void run_{}(int);\n", placed.part.name)));
    source += "int main(int argc, char **argv) {\nint test = argv[1][0] - '0';\nswitch (test) {\n";
    for test in 0..TESTS {
        let (function, argument) = Subject::call_of(test);
        source += &format!("case {test}: printf(\"%u\\n\", f{function}({argument}));");
        source.extend(subject.parts.iter().filter(|placed| placed.test == test).map(call));
        source += " break;\n";
    }
    source + "}\nreturn 0;\n}\n"
}

/// What was printed so far must outlive a part that crashes.
fn call(placed: &PlacedPart) -> String {
    let mut function = format!("run_{}", placed.part.name);
    if placed.units[0] == PLUGIN {
        function =
            format!("((void (*)(int))dlsym(dlopen(\"./libunit{PLUGIN}.so\", 2 /* RTLD_NOW */), \"{function}\"))");
    }
    format!(" fflush(0); {function}(test + 1);")
}
