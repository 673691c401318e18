//! Reads the front end's coverage records from the IR, and notes which block has each counter.

use md5::{Digest, Md5};
use rustc_hash::FxHashMap;
use spectrace_model::mapping::FrontEndFunction;

use super::format;
use crate::ir::{HostModule, IrModule, Opcode, Value};

const INCREMENT: &str = "llvm.instrprof.increment";
const STEP: &str = "llvm.instrprof.increment.step";

/// All that the front end says about a module's source. It holds no handle, so it outlives an edit.
pub struct FrontEndRecords {
    /// The first is the folder from which the others start.
    pub files: Vec<Vec<u8>>,
    pub functions: Vec<FunctionRecord>,
}

/// What the front end says about one function.
pub struct FunctionRecord {
    /// The name that the linker sees.
    pub symbol: Vec<u8>,
    pub regions: FrontEndFunction,
    /// Each increment, as its block's place in the function and its counter. An unused function has none.
    pub increments: Vec<(usize, u32)>,
}

/// Reads the records, if the module has any. With `removes_counters`, it then has no increment left.
pub fn read(module: &IrModule, removes_counters: bool) -> Option<FrontEndRecords> {
    let calls_of = |name| module.get_function(name).into_iter().flat_map(|it| Value::of(it).calls());
    let mut increments: FxHashMap<Value, Vec<(Value, u32)>> = FxHashMap::default();
    let mut symbols: FxHashMap<u64, Result<Value, &[u8]>> = FxHashMap::default();
    let list = module.get_global("__llvm_coverage_mapping").and_then(|list| Value::of(list).initializer());
    for call in calls_of(INCREMENT).chain(calls_of(STEP)).filter(|_| list.is_some() || removes_counters) {
        let (function, step) = (call.function(), (call.argument_count() > 4).then(|| call.operand(4)));
        // clang makes a `select` of a `?:` between constants, and adds its condition to the counter. A probe needs an edge.
        let widened = step.filter(|step| step.is_instruction() && step.opcode() == Opcode::ZExt);
        let counted = widened.and_then(|it| it.operand(0).as_int()).map_or(call, |condition| call.insert_if(condition));
        if !step.is_some_and(Value::is_zero) {
            increments.entry(function).or_default().push((counted, call.operand(3).integer()? as u32));
        }
        if increments.get(&function).is_some_and(|all| all.len() == 1) {
            symbols.insert(name_hash(call.operand(0).initializer()?.data()?), Ok(function));
        }
    }
    let unused = module.get_global("__llvm_coverage_names").and_then(|names| Value::of(names).initializer());
    for name in unused.into_iter().flat_map(Value::operands).filter_map(|name| name.initializer()?.data()) {
        symbols.entry(name_hash(name)).or_insert(Err(name));
    }

    let record = |global: Value| {
        // The fields are the hash of the name, a length, two more hashes, and the regions.
        let fields = global.initializer().filter(|_| global.name().starts_with(b"__covrec_"))?;
        let regions = format::function(fields.operand(4).data()?)?;
        Some(match *symbols.get(&fields.operand(0).integer()?)? {
            Ok(function) => {
                let places: FxHashMap<Value, usize> = function.blocks().zip(0..).collect();
                let increments = increments[&function].iter().map(|&(at, counter)| (places[&at.block()], counter));
                FunctionRecord { symbol: function.name().into(), regions, increments: increments.collect() }
            }
            // The name of a static function starts with that of its file.
            Err(name) => {
                let symbol = name.rsplit(|byte| b":;".contains(byte)).next()?.into();
                FunctionRecord { symbol, regions, increments: Vec::new() }
            }
        })
    };
    let functions = module.get_globals().map(Value::of).filter_map(record).collect();
    let files = match list {
        Some(list) => format::file_names(list.operand(1).data()?)?,
        // The front end lists nothing for a file without functions.
        None if removes_counters => Vec::new(),
        None => return None,
    };
    Some(FrontEndRecords { files, functions })
}

/// Deletes what the front end added for its own coverage. LLVM's lowering, which runs next, then finds nothing to do,
/// and the program needs no profile runtime.
pub fn remove(host: &mut HostModule) {
    let is_counter = |name: &[u8]| name.starts_with(b"llvm.instrprof.");
    host.edit(|module| {
        let functions = || module.get_functions().map(Value::of);
        functions().for_each(|function| function.erase_metadata("PGOFuncName"));
        for call in functions().filter(|function| is_counter(function.name())).flat_map(Value::calls) {
            let step = (call.callee_name() == STEP.as_bytes()).then(|| call.operand(4));
            let is_only_for_this = |step: &Value| step.opcode() == Opcode::ZExt && step.users().count() == 1;
            let widened = step.filter(|step| step.is_instruction()).filter(is_only_for_this);
            [call].into_iter().chain(widened).for_each(|at| module.remove_instruction(at));
        }
    });
    let data: [&[u8]; 3] = [b"__covrec_", b"__llvm_coverage_", b"__profn_"];
    host.delete_globals(|name| is_counter(name) || data.iter().any(|start| name.starts_with(start)));
}

fn name_hash(name: &[u8]) -> u64 {
    u64::from_le_bytes(*Md5::digest(name).first_chunk().expect("the hash has 16 bytes"))
}
