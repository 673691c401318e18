//! Reads the settings that lie beside this plugin.

use spectrace_model::PassSettings;

use crate::error::fatal;
use crate::ir::plugin_path;

pub fn load() -> PassSettings {
    let path = plugin_path().with_file_name(PassSettings::FILE_NAME);
    let settings = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
    settings.unwrap_or_else(|| {
        fatal(&format!("cannot read {}\nUse the plugin at the path that `spectrace flags` prints.", path.display()))
    })
}
