// Changes that know what a model means.
#include "test/fuzzers/Mutations.h"

#include <llvm/ADT/STLExtras.h>
#include <onnx/defs/schema.h>

namespace eddy::fuzz {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;
using onnx::TensorProto;

class Mutator : Dice {
public:
  Mutator(onnx::ModelProto &model, Random &random) : Dice(random), model(model) {
    collect(*model.mutable_graph());
  }

  void run() {
    static constexpr std::array kMutations = {
        &Mutator::changeField,  &Mutator::changeField,    &Mutator::changeField,
        &Mutator::setAttribute, &Mutator::setAttribute,   &Mutator::feedConstant,
        &Mutator::feedConstant, &Mutator::changeShape,    &Mutator::changeShape,
        &Mutator::rewire,       &Mutator::changeOperator, &Mutator::addNode,
        &Mutator::changeTypes,  &Mutator::putUnderBranch, &Mutator::moveToFile};
    (this->*pick(kMutations))();
  }

private:
  void collect(GraphProto &graph) {
    parts.push_back(&graph);
    for (auto *ports : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()})
      for (onnx::ValueInfoProto &port : *ports) {
        parts.push_back(&port);
        if (port.type().has_tensor_type())
          parts.push_back(port.mutable_type()->mutable_tensor_type());
      }
    for (TensorProto &tensor : *graph.mutable_initializer())
      parts.push_back(&tensor);
    for (NodeProto &node : *graph.mutable_node()) {
      parts.push_back(&node);
      for (AttributeProto &attribute : *node.mutable_attribute())
        if (attribute.has_g())
          collect(*attribute.mutable_g());
        else if (attribute.has_t())
          parts.push_back(attribute.mutable_t());
    }
  }

  template <typename Kind>
  std::vector<Kind *> all() const {
    std::vector<Kind *> found;
    for (auto *part : parts)
      if (auto *typed = dynamic_cast<Kind *>(part))
        found.push_back(typed);
    return found;
  }
  template <typename Kind>
  Kind &any() {
    return *pick(all<Kind>());
  }

  std::string freshName() { return "v" + std::to_string(random() % 1'000'000); }

  std::string valueName() {
    return oneIn(2) ? pick(any<NodeProto>().output()) : any<onnx::ValueInfoProto>().name();
  }

  void changeField() { changeAnyField(model, random); }

  const onnx::OpSchema &schemaOf(const NodeProto &node) const {
    int version = model.opset_import().empty() ? 0 : model.opset_import(0).version() & 0xFF;
    const auto *schema = onnx::OpSchemaRegistry::Schema(node.op_type(), version, node.domain());
    return schema ? *schema : throw NothingToPick();
  }

  void fill(TensorProto &tensor, int32_t type, int rank) {
    tensor.set_data_type(type);
    int64_t count = 1;
    while (rank--) {
      tensor.add_dims(below(5));
      count *= *tensor.dims().rbegin();
    }
    while (count--)
      type == TensorProto::FLOAT ? tensor.add_float_data(pick(kReals))
                                 : tensor.add_int64_data(integer());
  }

  void fill(AttributeProto &attribute, const onnx::OpSchema::Attribute &declared) {
    attribute = declared.default_value;
    attribute.set_name(declared.name);
    attribute.set_type(declared.type);
    int count = below(7);
    switch (declared.type) {
    case AttributeProto::INT:
      return attribute.set_i(integer());
    case AttributeProto::FLOAT:
      return attribute.set_f(pick(kReals));
    case AttributeProto::STRING:
      return attribute.set_s(changed(attribute.s()));
    case AttributeProto::TENSOR:
      return fill(*attribute.mutable_t(), TensorProto::FLOAT, below(3));
    case AttributeProto::GRAPH:
      return attribute.mutable_g()->CopyFrom(any<GraphProto>());
    case AttributeProto::INTS:
      while (count--)
        attribute.add_ints(oneIn(3) ? integer() : 1);
      return;
    case AttributeProto::FLOATS:
      while (count--)
        attribute.add_floats(pick(kReals));
      return;
    default:
      return;
    }
  }

  void setAttribute() {
    auto &node = any<NodeProto>();
    AttributeProto made;
    fill(made, pick(schemaOf(node).attributes()).second);
    auto old = std::ranges::find(*node.mutable_attribute(), made.name(), &AttributeProto::name);
    *(old == node.mutable_attribute()->end() ? node.add_attribute() : &*old) = made;
  }

  /// An input of the node, or the first that it omits.
  std::string &anyInput(NodeProto &node) {
    int index = below(std::min(node.input_size() + 1, schemaOf(node).max_input()));
    return index < node.input_size() ? *node.mutable_input(index) : *node.add_input();
  }

  void feedConstant() {
    std::string &input = anyInput(any<NodeProto>());
    TensorProto &tensor = *model.mutable_graph()->add_initializer();
    fill(tensor, oneIn(2) ? TensorProto::FLOAT : TensorProto::INT64, oneIn(2) ? 1 : below(5));
    tensor.set_name(input = freshName());
  }

  void rewire() {
    std::string name = oneIn(8) ? "" : valueName();
    anyInput(any<NodeProto>()) = name;
  }

  void changeShape() {
    auto &input = *model.mutable_graph()->mutable_input(below(model.graph().input_size()));
    auto &dims = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
    if (!dims.empty() && oneIn(5))
      return dims.RemoveLast();
    auto &dimension = dims.empty() || oneIn(5) ? *dims.Add() : *dims.Mutable(below(dims.size()));
    oneIn(2) ? dimension.set_dim_param("n") : dimension.set_dim_value(integer());
  }

  void becomeAnyOperator(NodeProto &node) {
    static const std::vector<onnx::OpSchema> schemas = onnx::OpSchemaRegistry::get_all_schemas();
    const onnx::OpSchema &schema = schemas[below(schemas.size())];
    node.set_op_type(schema.Name());
    node.set_domain(schema.domain());
    google::protobuf::RepeatedPtrField<AttributeProto> attributes;
    for (const auto &[name, declared] : schema.attributes())
      if (declared.required)
        fill(*attributes.Add(), declared);
    node.mutable_attribute()->Swap(&attributes);
    while (node.input_size() > schema.max_input())
      node.mutable_input()->RemoveLast();
    while (node.input_size() < schema.min_input())
      node.add_input(valueName());
    while (node.output_size() < std::max(schema.min_output(), 1))
      node.add_output(freshName());
    if (!llvm::any_of(model.opset_import(),
                      [&](auto &set) { return set.domain() == node.domain(); })) {
      model.add_opset_import()->set_domain(schema.domain());
      model.mutable_opset_import()->rbegin()->set_version(schema.since_version());
    }
    for (onnx::ValueInfoProto &output : *model.mutable_graph()->mutable_output())
      output.clear_type();
  }

  void changeOperator() { becomeAnyOperator(any<NodeProto>()); }

  void addNode() {
    auto &graph = any<GraphProto>();
    auto &output = *graph.mutable_output(below(graph.output_size()));
    NodeProto &node = *graph.add_node();
    node.add_input(output.name());
    becomeAnyOperator(node);
    output.set_name(node.output(0));
  }

  void changeTypes() {
    int32_t from = any<onnx::TypeProto::Tensor>().elem_type(), to = below(28);
    for (auto *type : all<onnx::TypeProto::Tensor>())
      if (type->elem_type() == from)
        type->set_elem_type(to);
  }

  /// Faults then become the run's, and the arms may differ in rank.
  void putUnderBranch() {
    auto &node = any<NodeProto>();
    NodeProto choice;
    choice.set_op_type("If");
    choice.add_input(freshName());
    *choice.mutable_output() = node.output();
    for (std::string_view name : {"then_branch", "else_branch"}) {
      AttributeProto &attribute = *choice.add_attribute();
      attribute.set_name(std::string(name));
      attribute.set_type(AttributeProto::GRAPH);
      NodeProto &copy = *attribute.mutable_g()->add_node() = node;
      for (std::string &output : *copy.mutable_output())
        attribute.mutable_g()->add_output()->set_name(output = freshName());
    }
    onnx::ValueInfoProto &condition = *model.mutable_graph()->add_input();
    condition.set_name(choice.input(0));
    condition.mutable_type()->mutable_tensor_type()->set_elem_type(TensorProto::BOOL);
    condition.mutable_type()->mutable_tensor_type()->mutable_shape();
    node = choice;
  }

  void moveToFile() {
    auto &tensor = any<TensorProto>();
    tensor.set_data_location(TensorProto::EXTERNAL);
    for (std::string_view key : {"location", "offset", "length"})
      if (key == "location" || oneIn(2)) {
        auto &entry = *tensor.add_external_data();
        entry.set_key(std::string(key));
        entry.set_value(key == "location" ? "data" : std::to_string(integer()));
      }
  }

  onnx::ModelProto &model;
  std::vector<google::protobuf::MessageLite *> parts;
};

} // namespace

void mutate(onnx::ModelProto &model, Random &random) {
  try {
    Mutator(model, random).run();
  } catch (const NothingToPick &) {
    mutate(model, random);
  }
}

} // namespace eddy::fuzz
