//! Reads the conformance cases.

use std::path::PathBuf;

use serde_json::Value as Json;
use xp::{
    ElementwiseCall, ElementwiseKernel, Launch, RawKernel, RawModule, ReductionCall,
    ReductionKernel,
};

use super::data;

pub struct Case(pub Json);

/// Those in each *.jsonl of tests/cases, or of the folder that `XP_CASES` names.
pub fn all() -> Vec<Case> {
    let dir = std::env::var_os("XP_CASES").map_or("tests/cases".into(), PathBuf::from);
    let files = dir.read_dir().unwrap_or_else(|why| panic!("{}: {why}", dir.display()));
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    let text: String =
        files.iter().map(|path| std::fs::read_to_string(path).unwrap() + "\n").collect();
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let cases: Vec<_> = lines.map(|line| Case(serde_json::from_str(line).unwrap())).collect();
    assert!(!cases.is_empty(), "{} has no cases", dir.display());
    cases
}

impl Case {
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap()
    }

    pub fn is_reduction(&self) -> bool {
        self.0["kind"] == "reduction"
    }

    pub fn is_raw(&self) -> bool {
        self.0["kind"] == "raw"
    }

    pub fn is_refused(&self) -> bool {
        self.0["refused"] == true
    }

    /// `inputs`, `outputs` or `expect`.
    pub fn arguments(&self, which: &str) -> &[Json] {
        self.0[which].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn kernel(&self) -> xp::Result<ElementwiseKernel> {
        let kernel = &self.0["kernel"];
        let text = |field: &str| kernel[field].as_str().unwrap_or_default();
        let name = kernel["name"].as_str().unwrap_or("kernel");
        Ok(ElementwiseKernel::new(text("in_params"), text("out_params"), text("operation"), name)?
            .preamble(text("preamble"))
            .loop_prep(text("loop_prep"))
            .after_loop(text("after_loop"))
            .options(self.options())
            .reduce_dims(kernel["reduce_dims"] != false))
    }

    pub fn reduction(&self) -> xp::Result<ReductionKernel> {
        let kernel = &self.0["kernel"];
        let text = |field: &str| kernel[field].as_str().unwrap_or_default();
        let [inputs, outputs, map, reduce, post, identity] =
            ["in_params", "out_params", "map_expr", "reduce_expr", "post_map_expr", "identity"]
                .map(text);
        let name = kernel["name"].as_str().unwrap_or("kernel");
        Ok(ReductionKernel::new(inputs, outputs, map, reduce, post, identity, name)?
            .reduce_type(text("reduce_type"))
            .preamble(text("preamble"))
            .options(self.options())
            .reduce_dims(kernel["reduce_dims"] != false))
    }

    /// The kernel with the case's `axis` and `keepdims`.
    pub fn along<'a>(&self, kernel: &'a ReductionKernel) -> ReductionCall<'a> {
        let rank = |json: &Json| json["shape"].as_array().map_or(0, Vec::len);
        let axes: Vec<i64> = match &self.0["axis"] {
            Json::Null => {
                let broadcast =
                    self.arguments("inputs").iter().zip(self.raw_params()).filter(|pair| !pair.1);
                (0..broadcast.map(|(json, _)| rank(json) as i64).max().unwrap_or(0)).collect()
            }
            Json::Number(axis) => vec![axis.as_i64().unwrap()],
            axes => data::list(axes),
        };
        if self.0["keepdims"] == true { kernel.axis(axes).keepdims() } else { kernel.axis(axes) }
    }

    /// Whether each parameter of a snippet is raw.
    pub fn raw_params(&self) -> impl Iterator<Item = bool> {
        let lists =
            ["in_params", "out_params"].map(|list| self.0["kernel"][list].as_str().unwrap());
        let params = lists
            .into_iter()
            .flat_map(|list| list.split(','))
            .filter(|param| !param.trim().is_empty());
        params.map(|param| param.split_whitespace().any(|word| word == "raw"))
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.0["kernel"]["options"].as_array().into_iter().flatten().filter_map(Json::as_str)
    }

    pub fn raw_kernel(&self) -> xp::Result<RawKernel> {
        let text = |field: &str| self.0["kernel"][field].as_str().unwrap();
        RawModule::new(text("source")).options(self.options()).kernel(text("name"))
    }

    pub fn launch(&self) -> Launch {
        let extent = |field: &str| {
            let given: Vec<usize> = data::list(&self.0[field]);
            [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1))
        };
        let shared = self.0["shared_mem"].as_u64().unwrap_or(0) as usize;
        Launch::grid(extent("grid")).block(extent("block")).shared_bytes(shared)
    }

    /// The kernel with the case's `size` and `block_size`.
    pub fn call<'a>(&self, kernel: &'a ElementwiseKernel) -> ElementwiseCall<'a> {
        let call = kernel.block_size(self.0["block_size"].as_u64().unwrap_or(128) as u32);
        self.0["size"].as_u64().map_or(call, |size| call.size(size as usize))
    }
}

/// The shape, strides and offset of an array in its `data`.
pub fn layout(json: &Json) -> (Vec<usize>, Vec<isize>, usize) {
    let shape: Vec<usize> = data::list(&json["shape"]);
    let in_c_order = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
    let strides = match &json["strides"] {
        Json::Null => (0..shape.len()).map(in_c_order).collect(),
        strides => data::list(strides),
    };
    (shape, strides, json["offset"].as_u64().unwrap_or(0) as usize)
}
