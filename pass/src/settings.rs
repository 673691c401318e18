//! Finds the settings that lie beside this plugin.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use spectrace_model::PassSettings;

pub fn load() -> PassSettings {
    let path = plugin_path().with_file_name(PassSettings::FILE_NAME);
    let settings = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
    settings.unwrap_or_else(|| {
        crate::fail(&format!(
            "cannot read {}\nUse the plugin at the path that `spectrace flags` prints.",
            path.display()
        ))
    })
}

fn plugin_path() -> PathBuf {
    // SAFETY: the address is in a loaded library, for which `dladdr` gives a name that lives as long as it does.
    let name = unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(plugin_path as *const _, &mut library);
        CStr::from_ptr(library.dli_fname)
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).to_owned()
}
