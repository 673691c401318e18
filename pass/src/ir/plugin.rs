//! How a compiler loads the plugin.
//!
//! The Rust is built once, for the part of LLVM's C API that every supported version has. The C++ is built for each
//! version, as an adapter: a library that lies beside the plugin. The plugin loads that of the compiler which it is in.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::OnceLock;

use spectrace_model::PassSettings;

use crate::error::fatal;

/// Gives the address of one of the adapter's functions.
pub(super) fn adapter_function(name: &CStr) -> *mut c_void {
    static ADAPTER: OnceLock<usize> = OnceLock::new();
    let adapter = *ADAPTER.get_or_init(|| load_adapter() as usize) as *mut c_void;
    // SAFETY: the handle is that of a library which is never closed.
    let address = unsafe { libc::dlsym(adapter, name.as_ptr()) };
    assert!(!address.is_null(), "the adapter has no {name:?}");
    address
}

fn load_adapter() -> *mut c_void {
    let (version, ..) = inkwell::support::get_llvm_version();
    let path = plugin_path().with_file_name(PassSettings::adapter_name(version));
    if !path.exists() {
        fatal(&format!("there is no plugin for LLVM {version}\n`spectrace doctor` lists the compilers that work."));
    }
    let path = CString::new(path.into_os_string().into_vec()).expect("it was made from a C string");
    // SAFETY: the adapter was built for this LLVM. After a failure, `dlerror` gives a C string.
    unsafe {
        let adapter = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        if adapter.is_null() {
            let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy();
            fatal(&format!("{cause}\nUse a build of this compiler that links LLVM as a shared library."));
        }
        adapter
    }
}

/// Gives the path by which the compiler loaded this library.
pub fn plugin_path() -> PathBuf {
    // SAFETY: the address is in a loaded library, for which `dladdr` gives a name that lives as long as it does.
    let name = unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(plugin_path as *const _, &mut library);
        CStr::from_ptr(library.dli_fname)
    };
    OsStr::from_bytes(name.to_bytes()).into()
}
