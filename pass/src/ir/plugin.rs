//! How a compiler loads the plugin.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::shim;

/// Describes the plugin to LLVM. It is the struct of this name in llvm/Plugins/PassPlugin.h.
#[repr(C)]
pub struct PassPluginLibraryInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

impl PassPluginLibraryInfo {
    pub const SPECTRACE: Self = Self {
        api_version: 2,
        name: c"spectrace".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: shim::spectrace_register,
        before_code_generation: std::ptr::null(),
    };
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
