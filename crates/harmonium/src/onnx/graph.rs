//! Builds an ONNX graph, a value at a time. Each method returns the name of its value.

use prost::Message;

use super::messages::{
    self, Attribute, Dimension, Entry, Node, OperatorSet, Shape, Tensor, TensorType, Type,
    ValueInfo,
};

/// ONNX 1.8, which runtimes have read since 2020.
const IR_VERSION: i64 = 7;
const OPERATOR_SET: i64 = 13;

#[derive(Default)]
pub(super) struct Graph(messages::Graph);

/// A value with any number of rows, and with columns or without.
fn declared(name: &str, elem_type: i32, columns: Option<usize>) -> ValueInfo {
    let rows = Dimension { dim_value: None, dim_param: Some("rows".to_owned()) };
    let dim = [rows]
        .into_iter()
        .chain(columns.map(|it| Dimension { dim_value: Some(it as i64), dim_param: None }))
        .collect();
    let tensor_type = Some(TensorType { elem_type, shape: Some(Shape { dim }) });
    ValueInfo { name: name.to_owned(), r#type: Some(Type { tensor_type }) }
}

impl Graph {
    pub fn input(&mut self, name: &str, columns: usize) -> String {
        self.0.input.push(declared(name, messages::FLOAT, Some(columns)));
        name.to_owned()
    }

    pub fn output(&mut self, name: &str, value: &str, elem_type: i32, columns: Option<usize>) {
        self.0.output.push(declared(name, elem_type, columns));
        self.push("Identity", &[value], &[], name);
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = format!("value{}", self.0.node.len());
        self.push(operator, inputs, attributes, &name);
        name
    }

    /// `value` combined with a number for each of its columns, or with one for all.
    pub fn apply_to_columns(
        &mut self,
        operator: &str,
        value: &str,
        numbers: impl IntoIterator<Item = f32>,
    ) -> String {
        let numbers = Vec::from_iter(numbers);
        let numbers = self.floats(&[numbers.len()], numbers);
        self.apply(operator, &[value, &numbers], &[])
    }

    pub fn floats(&mut self, shape: &[usize], float_data: Vec<f32>) -> String {
        self.constant(shape, Tensor { data_type: messages::FLOAT, float_data, ..Tensor::default() })
    }

    pub fn integers(&mut self, int64_data: Vec<i64>) -> String {
        self.constant(
            &[int64_data.len()],
            Tensor { data_type: messages::INT64, int64_data, ..Tensor::default() },
        )
    }

    pub fn strings(&mut self, string_data: Vec<String>) -> String {
        self.constant(
            &[string_data.len()],
            Tensor { data_type: messages::STRING, string_data, ..Tensor::default() },
        )
    }

    fn constant(&mut self, shape: &[usize], tensor: Tensor) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        self.0.initializer.push(Tensor {
            name: name.clone(),
            dims: shape.iter().map(|&it| it as i64).collect(),
            ..tensor
        });
        name
    }

    fn push(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)], output: &str) {
        let attribute = |&(name, value): &(&str, i64)| Attribute {
            name: name.to_owned(),
            i: Some(value),
            r#type: messages::INT_ATTRIBUTE,
        };
        self.0.node.push(Node {
            input: inputs.iter().map(|&it| it.to_owned()).collect(),
            output: vec![output.to_owned()],
            op_type: operator.to_owned(),
            attribute: attributes.iter().map(attribute).collect(),
        });
    }

    pub fn into_bytes(self, metadata: impl IntoIterator<Item = (&'static str, String)>) -> Vec<u8> {
        let model = messages::Model {
            ir_version: IR_VERSION,
            producer_name: "harmonium".to_owned(),
            graph: Some(messages::Graph { name: "harmonium".to_owned(), ..self.0 }),
            opset_import: vec![OperatorSet { domain: Some(String::new()), version: OPERATOR_SET }],
            metadata_props: metadata
                .into_iter()
                .map(|(key, value)| Entry { key: key.to_owned(), value })
                .collect(),
        };
        model.encode_to_vec()
    }
}
