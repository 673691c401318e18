//! Builds and links a C or C++ project in one of many ways.

mod source;

use fastrand::Rng;

use crate::make::Plan;
use crate::parts::Part;
use crate::subject::{Language, Subject};

/// The number of units that are linked to the program.
pub const UNITS: usize = 4;
/// The unit that is loaded with `dlopen`, if there is one.
const PLUGIN: usize = UNITS;

/// What a unit is made into.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Object,
    ObjectWithoutProbes,
    Archive,
    ThinArchive,
    SharedLibrary,
}

/// Who reads the arguments of the program's link from a file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ResponseFile {
    Nobody,
    Compiler,
    Linker,
}

#[derive(Clone, Debug)]
pub struct Layout {
    compile_flags: String,
    link_flags: String,
    /// Of each unit, and of the plugin if there is one.
    forms: Vec<Form>,
    /// The units, as the linker gets them.
    order: Vec<usize>,
    response_file: ResponseFile,
}

impl Layout {
    pub fn new(language: Language, random: &mut Rng) -> Self {
        use Form::*;
        let mut pick = |options: &[&'static str]| options[random.usize(..options.len())];
        let level = pick(&["-O0", "-O0 -g", "-O2", "-O2", "-O2 -g", "-O1"]);
        // LTO is slow, and so is GNU ld on the C++ library. GNU ld would also need a plugin for LTO.
        let lto = pick(&[&[""; 18][..], &["-flto", "-flto=thin"]].concat());
        let lld_share = if language == Language::Cpp { 7 } else { 2 };
        let linker = if lto.is_empty() { pick(&[&vec!["lld"; lld_share][..], &["bfd"]].concat()) } else { "lld" };
        let kind = pick(&["", "", "", "", "", "", "-no-pie", "-no-pie", "-rdynamic", "-static"]);
        let collects = !pick(&["", "", "gc"]).is_empty();
        let (sections, gc) =
            if collects { ("-ffunction-sections -fdata-sections", "-Wl,--gc-sections") } else { ("", "") };

        let all = [Object, Object, Object, Object, Archive, Archive, ThinArchive, ThinArchive, ObjectWithoutProbes];
        let shared: &[Form] = if kind == "-static" { &[] } else { &[SharedLibrary; 3] };
        let mut forms = vec![Object];
        forms.extend((1..UNITS).filter_map(|_| random.choice([&all[..], shared].concat())));
        forms.extend(shared.first().filter(|_| random.u8(..3) == 0));
        let responses = [ResponseFile::Nobody, ResponseFile::Nobody, ResponseFile::Compiler, ResponseFile::Linker];
        Self {
            compile_flags: format!("{level} {lto} {sections}"),
            link_flags: format!("-fuse-ld={linker} {lto} {gc} {kind}"),
            forms,
            order: (0..UNITS).collect(),
            response_file: responses[random.usize(..responses.len())],
        }
    }

    /// The plugin gets only parts that need no other unit.
    pub fn place(&self, part: &Part, random: &mut Rng) -> [usize; 2] {
        let stands_alone = ["b", "plain", "assembly", "member"].iter().all(|name| !part.sections().contains_key(*name));
        let first = random.usize(..if stands_alone { self.forms.len() } else { UNITS });
        [first, (first + random.usize(1..UNITS)) % UNITS]
    }

    /// Swaps two units on the linker's command line: the `pair`, or else any two.
    pub fn swap(&mut self, pair: Option<[usize; 2]>, random: &mut Rng) -> Option<String> {
        let any = random.usize(..UNITS);
        let pair = pair.unwrap_or([any, (any + random.usize(1..UNITS)) % UNITS]);
        let [one, other] = pair.map(|unit| self.order.iter().position(|&own| own == unit));
        self.order.swap(one?, other?);
        Some(format!("the units {pair:?} trade places"))
    }

    pub fn plan(&self, subject: &Subject) -> Plan {
        let mut plan = Plan::default();
        plan.files.insert("prelude.h".into(), source::PRELUDE.into());
        let mut inputs: Vec<String> =
            self.order.iter().map(|&unit| self.build_unit(subject, unit, &mut plan)).collect();
        if self.forms.len() > PLUGIN {
            self.build_unit(subject, PLUGIN, &mut plan);
        }
        inputs.extend(self.build_extras(subject, &mut plan));
        self.link(subject, inputs, &mut plan);
        plan
    }

    /// Gives the file that the linker takes.
    fn build_unit(&self, subject: &Subject, unit: usize, plan: &mut Plan) -> String {
        let ((compiler, ending), form) = (compiler(subject), self.forms[unit]);
        let (file, object) = (format!("unit{unit}.{ending}"), format!("unit{unit}.o"));
        plan.files.insert(file.clone(), source::unit(subject, unit));
        let mut inputs = vec![file.clone()];
        for placed in subject.parts.iter().filter(|placed| placed.units.contains(&unit)) {
            inputs.extend(placed.part.sections().into_keys().filter(|name| name.ends_with(".h")));
        }
        let own = if form == Form::ObjectWithoutProbes { "$PLAIN_CC" } else { compiler };
        let pic = if form == Form::SharedLibrary { "-fPIC" } else { "" };
        let flags = words(subject, "flags", |own| own == unit).join(" ");
        plan.step(&object, inputs, format!("exec {own} -w {} {pic} {flags} -c {file}", self.compile_flags));

        let library = format!("./libunit{unit}.{}", if form == Form::SharedLibrary { "so" } else { "a" });
        let command = match form {
            Form::Object | Form::ObjectWithoutProbes => return object,
            Form::Archive => self.archive("rc", &library, &object),
            Form::ThinArchive => self.archive("rcT", &library, &object),
            Form::SharedLibrary => {
                let flags = self.link_flags.replace("-no-pie", "");
                let own: String =
                    words(subject, "link", |own| own == unit).iter().map(|flag| format!(" -Wl,{flag}")).collect();
                format!("exec {compiler} -shared {flags}{own} {object} -o {library}")
            }
        };
        plan.step(&library, vec![object], command);
        library
    }

    /// Builds the sections that are in no unit, and gives the files that the linker takes.
    fn build_extras(&self, subject: &Subject, plan: &mut Plan) -> Vec<String> {
        let mut outputs = Vec::new();
        let (compiler, ending) = compiler(subject);
        for (name, ending, compiler) in
            [("plain", ending, "$PLAIN_CC"), ("assembly", "s", compiler), ("member", ending, compiler)]
        {
            for placed in &subject.parts {
                let Some(text) = placed.part.sections().remove(name) else { continue };
                let stem = format!("{}_{name}", placed.part.name);
                let (file, object) = (format!("{stem}.{ending}"), format!("{stem}.o"));
                plan.files.insert(file.clone(), text);
                let command = format!("exec {compiler} -w -include prelude.h -c {file}");
                plan.step(&object, vec![file], command);
                if name == "member" {
                    let archive = format!("lib{stem}.a");
                    plan.step(&archive, vec![object.clone()], self.archive("rc", &archive, &object));
                    outputs.push(archive);
                } else {
                    outputs.push(object);
                }
            }
        }
        outputs
    }

    fn archive(&self, operation: &str, archive: &str, object: &str) -> String {
        // Without a target, GNU ar spends most of its time on loading plugins.
        let program = if self.compile_flags.contains("-flto") { "llvm-ar-22" } else { "ar --target=elf64-x86-64" };
        format!("rm -f {archive}; exec {program} {operation} {archive} {object}")
    }

    fn link(&self, subject: &Subject, mut inputs: Vec<String>, plan: &mut Plan) {
        let mut arguments = words(subject, "link", |unit| self.forms[unit] != Form::SharedLibrary);
        arguments.extend([vec!["--start-group".into()], inputs.clone(), vec!["--end-group".into()]].concat());
        if self.response_file != ResponseFile::Linker {
            arguments.iter_mut().filter(|word| word.starts_with('-')).for_each(|flag| flag.insert_str(0, "-Wl,"));
        }
        // A program is not linked again when only a shared library has changed.
        inputs.retain(|input| !input.ends_with(".so"));
        if self.response_file != ResponseFile::Nobody {
            plan.files.insert("link.rsp".into(), arguments.join("\n"));
            inputs.push("link.rsp".into());
        }
        let arguments = match self.response_file {
            ResponseFile::Nobody => arguments.join(" "),
            ResponseFile::Compiler => "@link.rsp".into(),
            ResponseFile::Linker => "-Wl,@link.rsp".into(),
        };
        plan.step("app", inputs, format!("exec {} {} {arguments} -o app", compiler(subject).0, self.link_flags));
    }
}

/// Gives the compiler, and the ending of its source files.
fn compiler(subject: &Subject) -> (&'static str, &'static str) {
    if subject.language == Language::Cpp { ("$CXX", "cpp") } else { ("$CC", "c") }
}

/// Gives the words of one section of each part whose section `a` is in a wanted unit.
fn words(subject: &Subject, section: &str, is_wanted: impl Fn(usize) -> bool) -> Vec<String> {
    let parts = subject.parts.iter().filter(|placed| is_wanted(placed.units[0]));
    let text: String = parts.filter_map(|placed| placed.part.sections().remove(section)).collect();
    text.split_whitespace().map(Into::into).collect()
}
