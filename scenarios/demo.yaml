# The ego waits for a pedestrian and a red light, turns right, and follows a van up to the bridge.
OpenSCENARIO:
  FileHeader: {revMajor: 1, revMinor: 2, date: "2026-12-25T00:00:00", author: sim_nodes, description: Demo}
  CatalogLocations:
    VehicleCatalog: {Directory: {path: catalogs}}
  RoadNetwork:
    LogicFile: {filepath: "$(find-pkg-share sim_nodes)/maps/hill_town"}
    TrafficSignals:
      TrafficSignalController:
        - name: from_the_south
          Phase:
            - {name: stop, duration: 16, TrafficSignalState: [{trafficSignalId: 501, state: red}]}
            - {name: go, duration: 60, TrafficSignalState: [{trafficSignalId: 501, state: green}]}
        - name: from_the_west
          Phase:
            - {name: go, duration: 12, TrafficSignalState: [{trafficSignalId: 500, state: green}]}
            - {name: stop, duration: 64, TrafficSignalState: [{trafficSignalId: 500, state: red}]}
  Entities:
    ScenarioObject:
      - name: ego
        CatalogReference: {catalogName: vehicles, entryName: car}
        ObjectController: {Controller: {name: Autoware, Properties: {Property: []}}}
      - name: van
        CatalogReference: {catalogName: vehicles, entryName: van}
        ObjectController: {Controller: {name: '', Properties: {Property: [{name: maxSpeed, value: 6}]}}}
      - name: pedestrian
        Pedestrian:
          name: adult
          mass: 70
          pedestrianCategory: pedestrian
          BoundingBox:
            Center: {x: 0, y: 0, z: 0.9}
            Dimensions: {length: 0.5, width: 0.6, height: 1.8}
          Properties: {Property: []}
  Storyboard:
    Init:
      Actions:
        UserDefinedAction:
          - CustomCommandAction: {type: WalkStraightAction(pedestrian)}
        Private:
          - entityRef: ego
            PrivateAction:
              - TeleportAction: {Position: {LanePosition: {roadId: "", laneId: 210, s: 1}}}
              - RoutingAction: {AcquirePositionAction: {Position: {LanePosition: {roadId: "", laneId: 102, s: 70}}}}
          - entityRef: van
            PrivateAction:
              - TeleportAction: {Position: {LanePosition: {roadId: "", laneId: 104, s: 5}}}
          - entityRef: pedestrian
            PrivateAction:
              - TeleportAction: {Position: {LanePosition: {roadId: "", laneId: 601, s: 2}}}
    Story:
      - name: demo
        Act:
          - name: verdict
            ManeuverGroup:
              - name: verdict
                maximumExecutionCount: 1
                Actors: {selectTriggeringEntities: false}
                Maneuver:
                  - name: verdict
                    Event:
                      - name: on the bridge
                        priority: parallel
                        Action: [{name: pass, UserDefinedAction: {CustomCommandAction: {type: exitSuccess}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: arrived
                                  delay: 0
                                  conditionEdge: none
                                  ByValueCondition:
                                    UserDefinedValueCondition: {name: ego.currentState, rule: equalTo, value: ARRIVED_GOAL}
                      - name: accident
                        priority: parallel
                        Action: [{name: fail, UserDefinedAction: {CustomCommandAction: {type: exitFailure}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: hits the van
                                  delay: 0
                                  conditionEdge: none
                                  ByEntityCondition:
                                    TriggeringEntities: &ego {triggeringEntitiesRule: any, EntityRef: [{entityRef: ego}]}
                                    EntityCondition: {CollisionCondition: {EntityRef: {entityRef: van}}}
                            - Condition:
                                - name: hits a pedestrian
                                  delay: 0
                                  conditionEdge: none
                                  ByEntityCondition:
                                    TriggeringEntities: *ego
                                    EntityCondition: {CollisionCondition: {ByType: {type: pedestrian}}}
    StopTrigger:
      ConditionGroup:
        - Condition:
            - name: too slow
              delay: 0
              conditionEdge: none
              ByValueCondition: {SimulationTimeCondition: {rule: greaterThan, value: 90}}
