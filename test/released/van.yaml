# examples/stalled_van.yaml on the oval, with no catalog and no check for a crash. The bags hold this file's hash.
ScenarioModifiers:
  ScenarioModifier: [{name: SPEED, list: [2, 8, fast]}]
OpenSCENARIO:
  FileHeader: {revMajor: 1, revMinor: 2, date: "2026-12-25T00:00:00", author: sim_nodes, description: Stalled van}
  ParameterDeclarations:
    ParameterDeclaration: [{name: speed, parameterType: double, value: SPEED}]
  CatalogLocations: {}
  RoadNetwork:
    LogicFile: {filepath: oval.xodr}
  Entities:
    ScenarioObject:
      - name: ego
        Vehicle:
          name: car
          vehicleCategory: car
          BoundingBox:
            Center: {x: 1.225, y: 0, z: 0.71}
            Dimensions: {length: 4.508, width: 1.61, height: 1.42}
          Performance: {maxSpeed: 50, maxAcceleration: 3, maxDeceleration: 8}
          Axles:
            FrontAxle: {maxSteering: 0.7, wheelDiameter: 0.6, trackWidth: 1.38, positionX: 2.578913, positionZ: 0.3}
            RearAxle: {maxSteering: 0, wheelDiameter: 0.6, trackWidth: 1.38, positionX: 0, positionZ: 0.3}
          Properties: {Property: []}
        ObjectController: {Controller: {name: Autoware}}
      - name: van
        Vehicle:
          name: van
          vehicleCategory: van
          BoundingBox:
            Center: {x: 1.6, y: 0, z: 1.15}
            Dimensions: {length: 5.4, width: 2.0, height: 2.3}
          Performance: {maxSpeed: 35, maxAcceleration: 2, maxDeceleration: 7}
          Axles:
            FrontAxle: {maxSteering: 0.6, wheelDiameter: 0.7, trackWidth: 1.7, positionX: 3.4, positionZ: 0.35}
            RearAxle: {maxSteering: 0, wheelDiameter: 0.7, trackWidth: 1.7, positionX: 0, positionZ: 0.35}
          Properties: {Property: []}
        ObjectController: {Controller: {name: stalled, Properties: {Property: [{name: maxSpeed, value: 0}]}}}
  Storyboard:
    Init:
      Actions:
        Private:
          - entityRef: ego
            PrivateAction:
              - TeleportAction: {Position: {WorldPosition: {x: 14, y: -1.75}}}
              - RoutingAction: {AcquirePositionAction: {Position: {WorldPosition: {x: 70, y: -1.75}}}}
              - LongitudinalAction:
                  SpeedAction:
                    SpeedActionDynamics: {dynamicsShape: step, dynamicsDimension: time, value: 0}
                    SpeedActionTarget: {AbsoluteTargetSpeed: {value: $speed}}
          - entityRef: van
            PrivateAction:
              - TeleportAction: {Position: {WorldPosition: {x: 25, y: -1.75}}}
    Story:
      - name: story
        Act:
          - name: act
            ManeuverGroup:
              - name: verdict
                maximumExecutionCount: 1
                Actors: {selectTriggeringEntities: false}
                Maneuver:
                  - name: verdict
                    Event:
                      - name: stopped
                        priority: parallel
                        Action: [{name: pass, UserDefinedAction: {CustomCommandAction: {type: exitSuccess}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: stands
                                  delay: 0
                                  conditionEdge: none
                                  ByEntityCondition:
                                    TriggeringEntities: &ego {triggeringEntitiesRule: any, EntityRef: [{entityRef: ego}]}
                                    EntityCondition: {StandStillCondition: {duration: 1}}
