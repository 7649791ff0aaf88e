//! Calls a model through bindings that are made from its C header.
//!
//!     eddyc compile ../project/score.onnxtxt --name score -o libscore.a
//!     bindgen libscore.h --allowlist-function 'score_.*' --allowlist-var 'EDDY_.*' \
//!         --with-derive-default --no-prepend-enum-name --no-rustfmt-bindings -o score.rs
//!     rustc --edition 2021 main.rs -L . -l static=score && ./main

#[allow(dead_code, non_camel_case_types)]
mod score;

use score::*;
use std::{ffi::CStr, ptr};

struct Model(*mut score_context);

impl Model {
    fn new() -> Result<Self, String> {
        let mut model = Model(ptr::null_mut());
        let status = unsafe { score_create(ptr::null(), &mut model.0) };
        model.check(status).map(|()| model)
    }

    fn run(&mut self, numbers: &[f32]) -> Result<f32, String> {
        let dims = [numbers.len() as i64];
        let x = eddy_value {
            kind: EDDY_TENSOR as _,
            type_: EDDY_FLOAT32 as _,
            rank: 1,
            dims: dims.as_ptr(),
            data: numbers.as_ptr().cast(),
            ..Default::default()
        };
        let mut y = eddy_value::default();
        self.check(unsafe { score_run(self.0, &x, &mut y) })?;
        Ok(unsafe { *y.data.cast() })
    }

    fn check(&self, status: eddy_status) -> Result<(), String> {
        if status == EDDY_OK as eddy_status {
            return Ok(());
        }
        let message = unsafe { CStr::from_ptr(score_message(self.0)) };
        Err(message.to_string_lossy().into())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { score_destroy(self.0) }
    }
}

fn main() -> Result<(), String> {
    println!("{}", Model::new()?.run(&[2.0, 4.0, 6.0])?);
    Ok(())
}
