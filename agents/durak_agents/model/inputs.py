from durak_agents.model.arrays import SHAPE as SHAPE
