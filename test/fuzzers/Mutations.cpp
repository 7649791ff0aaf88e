#include "test/fuzzers/Mutations.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <onnx/defs/schema.h>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

namespace eddy::fuzz {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;
using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;
using onnx::TensorProto;

constexpr int64_t kEdges[] = {16,        17,        64,        INT32_MAX,     int64_t{1} << 32,
                              INT32_MIN, INT64_MAX, INT64_MIN, INT64_MAX / 2, int64_t{1} << 47};
constexpr float kReals[] = {0, -0.0F, 0.5, 1, -1, 2, 1e-40, 1e10, 1e38, INFINITY, -INFINITY, NAN};

/// What `pick` throws where the model has nothing of the wanted kind.
struct NothingToPick {};

class Mutator {
public:
  Mutator(onnx::ModelProto &model, Random &random) : model(model), random(random) {
    collect(model);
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
  void collect(Message &message) {
    messages.push_back(&message);
    const auto *reflection = message.GetReflection();
    for (const Field *field : presentFields(message)) {
      if (field->message_type() && !field->is_repeated())
        collect(*reflection->MutableMessage(&message, field));
      else if (field->message_type())
        for (int index : llvm::seq(reflection->FieldSize(message, field)))
          collect(*reflection->MutableRepeatedMessage(&message, field, index));
    }
  }

  static std::vector<const Field *> presentFields(const Message &message) {
    std::vector<const Field *> fields;
    message.GetReflection()->ListFields(message, &fields);
    return fields;
  }

  int below(size_t count) {
    if (count == 0)
      throw NothingToPick();
    return static_cast<int>(random() % count);
  }
  bool oneIn(size_t count) { return below(count) == 0; }

  template <typename Range>
  auto pick(const Range &range) -> std::ranges::range_value_t<Range> {
    return *std::next(std::begin(range), below(std::size(range)));
  }

  template <typename Kind>
  std::vector<Kind *> all() const {
    std::vector<Kind *> found;
    for (Message *message : messages)
      if (auto *typed = dynamic_cast<Kind *>(message))
        found.push_back(typed);
    return found;
  }
  template <typename Kind>
  Kind &any() {
    return *pick(all<Kind>());
  }

  int64_t integer() { return oneIn(5) ? pick(kEdges) : below(9) - 3; }
  std::string freshName() { return "v" + std::to_string(random() % 1'000'000); }

  std::string valueName() {
    return oneIn(2) ? pick(any<NodeProto>().output()) : any<onnx::ValueInfoProto>().name();
  }

  std::string changed(std::string text) {
    if (oneIn(3))
      return valueName();
    size_t size = text.size();
    text.resize(size + 8);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    return text;
  }

  // Any field of any message, by reflection.

  void changeField() {
    Message &message = *pick(messages);
    const auto *descriptor = message.GetDescriptor();
    const auto *reflection = message.GetReflection();
    const Field *field = oneIn(4) ? descriptor->field(below(descriptor->field_count()))
                                  : pick(presentFields(message));
    if (oneIn(12))
      return reflection->ClearField(&message, field);
    if (!field->is_repeated())
      return write(message, field);
    // Together these add, replace, drop or move an entry.
    if (!oneIn(3))
      write(message, field);
    int size = reflection->FieldSize(message, field);
    reflection->SwapElements(&message, field, below(size), size - 1);
    if (!oneIn(3))
      reflection->RemoveLast(&message, field);
  }

  /// Sets a field, or adds to a repeated one.
  void write(Message &message, const Field *field) {
    using Reflection = google::protobuf::Reflection;
    const Reflection *reflection = message.GetReflection();
    auto put = [&](auto set, auto add, auto value) {
      (reflection->*(field->is_repeated() ? add : set))(&message, field, value);
    };
    switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return put(&Reflection::SetInt32, &Reflection::AddInt32, below(28));
    case Field::CPPTYPE_INT64:
      return put(&Reflection::SetInt64, &Reflection::AddInt64, oneIn(8) ? below(28) : integer());
    case Field::CPPTYPE_UINT64:
      return put(&Reflection::SetUInt64, &Reflection::AddUInt64, integer());
    case Field::CPPTYPE_FLOAT:
      return put(&Reflection::SetFloat, &Reflection::AddFloat, pick(kReals));
    case Field::CPPTYPE_DOUBLE:
      return put(&Reflection::SetDouble, &Reflection::AddDouble, pick(kReals));
    case Field::CPPTYPE_ENUM:
      return put(&Reflection::SetEnum, &Reflection::AddEnum,
                 field->enum_type()->value(below(field->enum_type()->value_count())));
    case Field::CPPTYPE_STRING:
      return put(&Reflection::SetString, &Reflection::AddString,
                 changed(field->is_repeated() ? "" : reflection->GetString(message, field)));
    default:
      std::string bytes = likeOf(field);
      (field->is_repeated() ? reflection->AddMessage(&message, field)
                            : reflection->MutableMessage(&message, field))
          ->ParseFromString(bytes);
    }
  }

  /// The bytes of one of the model's messages that would fit the field, or of an empty one.
  std::string likeOf(const Field *field) {
    std::vector<Message *> alike;
    llvm::copy_if(messages, std::back_inserter(alike),
                  [&](Message *other) { return other->GetDescriptor() == field->message_type(); });
    return alike.empty() ? "" : pick(alike)->SerializeAsString();
  }

  // Changes that know what a model means.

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
    while (node.output_size() < schema.min_output())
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
  Random &random;
  std::vector<Message *> messages;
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
