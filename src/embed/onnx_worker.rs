//! The child that runs an ONNX model through fastembed: a line of JSON in, a line of JSON out.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow};
use fastembed::{InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};

use super::onnx::{FILES, MAX_TOKENS, POOLING_FILE, weights_file};

/// Answers requests until stdin closes, and then exits even if ONNX Runtime is stalled.
pub fn serve(folder: PathBuf, runtime: Option<PathBuf>, reply: fn(String)) -> ! {
    let (sender, requests) = mpsc::channel::<String>();
    let input = std::io::stdin().lines();
    std::thread::spawn(move || {
        let mut model = load(&folder, runtime).map_err(|error| format!("{error:#}"));
        for request in requests {
            let text: String = serde_json::from_str(&request).unwrap_or_default();
            let vectors = match &mut model {
                Ok(model) => model.embed([text], None).map_err(|error| error.to_string()),
                Err(error) => Err(error.clone()),
            };
            reply(serde_json::json!(vectors.map(|vectors| vectors.concat())).to_string());
        }
    });
    for line in input.map_while(Result::ok) {
        let _ = sender.send(line);
    }
    crate::sys::process::exit_now()
}

fn load(folder: &Path, runtime: Option<PathBuf>) -> Result<TextEmbedding> {
    anyhow::ensure!(
        !cfg!(all(target_os = "linux", target_feature = "crt-static")),
        "this build of pmb is static, so it cannot load ONNX Runtime; use the built-in model, or pmb's build for glibc"
    );
    let usual = format!("{}onnxruntime{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    let runtime = runtime.or_else(|| std::env::var_os("ORT_DYLIB_PATH").map(PathBuf::from));
    let builder = ort::init_from(runtime.unwrap_or(usual.into()))
        .map_err(|error| anyhow!("{error}"))
        .context("cannot load ONNX Runtime; install it and set embedding.onnx_runtime to its library file")?;
    let environment = builder.with_telemetry(false).build()?;
    let read =
        |file: PathBuf| std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()));
    let [tokenizer, config, special, tokenizer_config, _] = FILES.map(|name| folder.join(name));
    let tokenizer = TokenizerFiles {
        tokenizer_file: read(tokenizer)?,
        config_file: read(config)?,
        special_tokens_map_file: read(special)?,
        tokenizer_config_file: read(tokenizer_config)?,
    };
    let pooling: serde_json::Value =
        serde_json::from_slice(&read(folder.join(POOLING_FILE)).unwrap_or_default()).unwrap_or_default();
    let pooling = if pooling["pooling_mode_cls_token"] == true { Pooling::Cls } else { Pooling::Mean };
    let model = UserDefinedEmbeddingModel::new(read(weights_file(folder))?, tokenizer).with_pooling(pooling);
    Ok(TextEmbedding::try_new_from_user_defined(
        model,
        InitOptionsUserDefined::new().with_environment(environment).with_max_length(MAX_TOKENS),
    )?)
}
