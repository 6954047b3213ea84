use std::sync::Arc;

use xp_device::{Describe, Params, Sites, Use};

use super::Engine;
use super::body::{Body, Call, Indexer, Place, Traits};
use super::loops::Observes;
use super::map::{Map, OPERATION};
use super::signature::{Param, Signature, Type};
use super::value::{Value, View};
use crate::compile::{self, Context};
use crate::layout::Shape;
use crate::{DType, Device, Strided};

/// An engine that fills its one output, whose type in C++ is `ty`.
fn filler(ty: Arc<str>) -> Engine<Map> {
    let output =
        Param { name: "y".into(), ty: Type::Declared(ty), raw: false, written: true, bundle: None };
    let signature = Signature { params: vec![output], input_count: 0 };
    let traits = Traits {
        may_repeat: true,
        observes: Observes::Values,
        heavy: false,
        scatters: false,
        asks_types: false,
        assumed_ranks: Vec::new(),
        whole: vec![false],
        headers: Vec::new(),
    };
    let context = Context::of_fragments(&[(OPERATION, "y = _xp._given.value")], &[]).unwrap();
    let declarations = "struct _xp_given { long long value; };\n".into();
    let body = Body::of_rust("filler".into(), signature, context, traits, declarations, false);
    Engine::new(
        body,
        Map {
            place: Place { counted: false, indexer: Indexer::Unused },
            has_bins: false,
            margins: Vec::new(),
            copies_given: false,
        },
    )
}

#[test]
fn an_engine_that_is_built_at_run_time_leaves_nothing_behind() {
    let (device, ty) = (Device::cpu(), Arc::<str>::from("long long"));
    let describe: Describe = Arc::new(|_| String::new());
    let (engine, stream) = (filler(ty.clone()), device.stream());
    let y = Strided::zeros(device, DType::I64, &[3]).unwrap();
    let mut given = Params::default();
    given.push_words([7]);
    given.keep_sites(&Arc::new(Sites::new([describe.clone()].into_iter())));
    let (shape, values) = (Shape::from_slice(&[3]), [Value::Array(View::of(&y, true))]);
    let call = Call { shape: &shape, values: &values, stream: Some(&stream), given: Some(&given) };
    let uses = &mut [Use { buffer: y.buffer(), writes: true }];
    // SAFETY: the one value is an array on the stream's device, and `uses` has its buffer.
    unsafe { engine.launch(&stream, &call, &None, uses) }.unwrap();
    assert_eq!(y.to_vec::<i64>().unwrap(), [7; 3]);

    let unit = engine.unit(device.target(), &call, &None).unwrap();
    let module = Arc::downgrade(&compile::load(device, &unit, true).unwrap().module);
    assert!(module.upgrade().is_some(), "the engine keeps its variant");
    drop((engine, given));
    assert!(module.upgrade().is_none());
    assert_eq!([Arc::strong_count(&ty), Arc::strong_count(&describe)], [1, 1]);
}
